#include "stream/recording/recording.hpp"

namespace sluice::stream {

namespace {

template <class Table>
std::string_view name_in(ByteView member) {
  return wire::text(wire::verified<Table>(member).name());
}

}  // namespace

Recording::Recording(const std::filesystem::path& folder, control::Catalog& catalog)
    : folder_(absolute(folder)),
      index_(folder_),
      layout_{{catalog, wire::RecordKind::variable_set, wire::RecordKind::variable},
              name_in<wire::Variable>},
      attributes_{{catalog, wire::RecordKind::attribute_set, wire::RecordKind::attribute},
                  name_in<wire::Attribute>} {}

LoadedStep Recording::load(std::size_t position) {
  const auto& [entry, is_damaged, is_first] = index_.items.at(position);
  if (is_damaged)
    fail(ErrorCode::recording, "the index is damaged {}, and a step may be missing there",
         is_first ? "before its first step" : fmt::format("after step {}", entry.number));
  try {
    enter(entry.segment);
    step_ = read({entry.offset, entry.size});
    const auto& step = wire::verified<wire::StoredStep>(step_);
    return {entry.number,
            entry.step_bytes,
            load(*step.layout(), layout_),
            load(*step.attributes(), attributes_),
            wire::items(step.value_runs()),
            wire::bytes(step.values()),
            encode_stored(stored_, folder_, index_.header.id, entry.segment,
                          wire::items(step.chunks()))};
  } catch (const Error&) {
    fail_in_step(entry.number);
  }
}

RecordPtr Recording::final_attributes() {
  if (!index_.end) {
    const std::vector<std::uint64_t> numbers = index_.numbers();
    fail(ErrorCode::recording,
         "the recording breaks off {}: it is still being written, was stopped before its stream "
         "ended, or its index is cut short",
         numbers.empty() ? "before its first step" : fmt::format("after step {}", numbers.back()));
  }
  enter(index_.end->segment);
  return load({index_.end->offset, index_.end->size}, attributes_);
}

void Recording::enter(std::uint32_t segment) {
  if (descriptions_ && segment == segment_) return;
  descriptions_ =
      File::open(FileName{index_.header.id, segment, FileName::descriptions}.in(folder_));
  segment_ = segment;
}

Bytes Recording::read(const wire::Extent& extent) {
  require_extent(*descriptions_, extent);
  Bytes bytes(extent.size());
  window_.read(
      {index_.header.id, segment_, FileName::descriptions}, extent, 0, bytes, {},
      [this](std::uint64_t offset, std::span<std::byte> out) { descriptions_->read(offset, out); });
  return bytes;
}

const RecordPtr& Recording::load(const wire::Extent& extent, SetLoader& loader) {
  const auto read_extent = [this](const wire::Extent& each) { return read(each); };
  return loader.load(extent, {segment_, descriptions_->size(), read_extent});
}

ByteView encode_stored(wire::Builder& builder, const std::filesystem::path& folder,
                       std::uint64_t id, std::uint32_t segment,
                       std::span<const wire::StoredChunk> chunks) {
  const auto path = wire::reuse(builder).CreateString(folder.native());
  return wire::finish(
      builder, wire::CreateStored(builder, path, id, segment, wire::add_structs(builder, chunks)));
}

void fail_in_step(std::uint64_t step) {
  const Error error = current_error();
  if (error.code() != ErrorCode::recording && error.code() != ErrorCode::protocol) throw;
  fail(ErrorCode::recording, "cannot read step {}: {}", step, error.what());
}

}  // namespace sluice::stream
