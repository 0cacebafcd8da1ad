#include "stream/writer/report_builder.hpp"

#include "stream/model/codec.hpp"

namespace sluice::stream {
namespace {

template <class Map>
auto add_blobs(wire::Builder& builder, const Map& blobs) {
  std::vector<wire::Offset<wire::Blob>> list;
  list.reserve(blobs.size());
  for (const auto& [key, bytes] : blobs)
    list.push_back(wire::CreateBlob(builder, wire::add_bytes(builder, bytes)));
  return wire::add_list(builder, list);
}

}  // namespace

void ReportBuilder::set_attribute(const Attribute& attribute) {
  change_attribute(attribute.name, encode_attribute(attribute));
}

void ReportBuilder::remove_attribute(std::string_view name) {
  change_attribute(name, encode_removal(name));
}

void ReportBuilder::change_attribute(std::string_view name, Bytes change) {
  const auto earlier = attributes_.find(name);
  const bool is_new = earlier == attributes_.end();
  const std::uint64_t bytes =
      attribute_bytes_ + change.size() - (is_new ? 0 : earlier->second.size());
  require_within(attributes_.size() + (is_new ? 1 : 0), limits::attributes,
                 "the attributes that this rank changes in a step");
  require_within(bytes, limits::rank_metadata_bytes, "the bytes of this rank's attribute changes");
  attributes_.insert_or_assign(std::string(name), std::move(change));
  attribute_bytes_ = bytes;
}

ByteView ReportBuilder::report(const StepBuilder& step, std::span<const wire::Chunk> chunks) {
  wire::Builder& builder = wire::reuse(builder_);
  const auto chunk_list = wire::add_structs(builder, chunks);
  const auto values = wire::add_bytes(builder, step.values());
  const auto layout = wire::add_bytes(builder, step.changed_layout());
  const auto added = add_blobs(builder, regions_.added);
  const auto dropped = wire::add_list(builder, regions_.dropped);
  const auto attributes = add_blobs(builder, attributes_);
  return wire::finish(builder, wire::CreateReport(builder, step.bytes(), chunk_list, values, layout,
                                                  added, dropped, attributes));
}

ByteView ReportBuilder::last_report() {
  const auto attributes = add_blobs(wire::reuse(builder_), attributes_);
  wire::ReportBuilder report(builder_);
  report.add_attributes(attributes);
  return wire::finish(builder_, report.Finish());
}

void ReportBuilder::accepted() {
  regions_.added.clear();
  regions_.dropped.clear();
  attributes_.clear();
  attribute_bytes_ = 0;
}

}  // namespace sluice::stream
