#include "stream/recording/recording.hpp"

#include <algorithm>
#include <set>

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
         "the recording breaks off {}: it is still being written, its writer was killed, or its "
         "index is cut short",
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

// The set is changed only once all of it has been read.
const RecordPtr& Recording::load(const wire::Extent& extent, LoadedSet& set) {
  const auto place_of = [this](const wire::Extent& each) {
    return Place(segment_, each.offset(), each.size());
  };
  if (set.place == place_of(extent)) return set.builder.root();
  const Bytes list = read(extent);
  std::map<Place, std::string> members;
  std::set<std::string> names;
  std::vector<Bytes> fresh;
  std::uint64_t bytes = 0;
  for (const wire::Extent& member : wire::items(wire::verified<wire::StoredSet>(list).members())) {
    require_extent(*descriptions_, member);
    wire::require((bytes += member.size()) <= descriptions_->size(), "members that overlap");
    const auto known = set.members.find(place_of(member));
    if (known == set.members.end()) fresh.push_back(read(member));
    const std::string name(known != set.members.end() ? known->second : set.name_of(fresh.back()));
    wire::require(names.insert(name).second, "a name, twice");
    members.emplace(place_of(member), name);
  }
  for (const auto& [place, name] : set.members)
    if (!names.contains(name)) set.builder.erase(name);
  for (const Bytes& member : fresh) set.builder.assign(set.name_of(member), member);
  set.members = std::move(members);
  set.place = place_of(extent);
  return set.builder.root();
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
