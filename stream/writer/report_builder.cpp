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

ByteView ReportBuilder::report(StepBuilder& step,
                               std::optional<std::span<const wire::Chunk>> chunks) {
  wire::Builder& builder = wire::reuse(builder_);
  std::vector<wire::Offset<wire::Blob>> changed;
  step.for_each_change([&](ByteView variable) {
    changed.push_back(wire::CreateBlob(builder, wire::add_bytes(builder, variable)));
  });
  const auto variables = wire::add_list(builder, changed);
  const auto chunk_list =
      wire::add_structs(builder, chunks.value_or(std::span<const wire::Chunk>()));
  const auto values = wire::add_bytes(builder, step.values());
  const auto added = add_blobs(builder, regions_.added);
  const auto dropped = wire::add_list(builder, regions_.dropped);
  const auto attributes = add_blobs(builder, attributes_);
  array_bytes_changed_ |= std::exchange(array_bytes_, step.array_bytes()) != step.array_bytes();
  flatbuffers::Optional<std::uint64_t> bytes;
  if (array_bytes_changed_) bytes = step.array_bytes();
  return wire::finish(builder, wire::CreateReport(builder, bytes, !chunks, chunk_list, values,
                                                  variables, added, dropped, attributes));
}

ByteView ReportBuilder::last_report() {
  const auto attributes = add_blobs(wire::reuse(builder_), attributes_);
  wire::ReportBuilder report(builder_);
  report.add_attributes(attributes);
  return wire::finish(builder_, report.Finish());
}

ByteView ReportBuilder::report_chunks(std::uint64_t bytes, std::span<const wire::Chunk> chunks) {
  const auto chunk_list = wire::add_structs(wire::reuse(builder_), chunks);
  const auto added = add_blobs(builder_, regions_.added);
  const auto dropped = wire::add_list(builder_, regions_.dropped);
  return wire::finish(
      builder_, wire::CreateReport(builder_, bytes, false, chunk_list, {}, {}, added, dropped));
}

void ReportBuilder::accepted() {
  regions_.added.clear();
  regions_.dropped.clear();
  attributes_.clear();
  attribute_bytes_ = 0;
  array_bytes_changed_ = false;
}

}  // namespace sluice::stream
