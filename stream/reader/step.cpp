#include "stream/reader/step.hpp"

#include <algorithm>

namespace sluice::stream {
namespace {

ByteView part_of(ByteView bytes, std::uint64_t offset, std::uint64_t size) {
  wire::require(lies_within(offset, size, bytes.size()), "a value out of range");
  return bytes.subspan(offset, size);
}

}  // namespace

const Chunk& Step::chunk(int rank, std::size_t index, std::uint64_t bytes) const {
  wire::require(static_cast<std::size_t>(rank) + 1 < placement_->first_chunk.size(),
                "a block of no rank");
  index += placement_->first_chunk[rank];
  wire::require(index < placement_->first_chunk[rank + 1], "a block in a chunk that is not there");
  Chunk& found = placement_->chunks[index];
  if (!found.region) found.region = placement_->open_stored(index);
  wire::require(bytes <= found.region->description().size() - found.offset,
                "a block that reaches outside its region");
  return found;
}

ByteView Step::value(std::string_view name, Type type, std::optional<std::size_t> block) const {
  const VariableLayout& variable = layout_->variable(name, type, /*is_value=*/true);
  const BlockPlace place = variable.block(block ? *block : variable.default_block()).place();
  const auto run = std::ranges::upper_bound(
      value_runs_, static_cast<std::uint64_t>(place.writer_rank), {}, &ValueRun::end_rank);
  wire::require(run != value_runs_.end(), "a value of no rank");
  const ByteView value = part_of(run->bytes, place.offset, place.bytes);
  if (type != string_type) return value;
  const auto text = load<wire::Text>(value);
  return part_of(run->bytes, text.offset(), text.size());
}

std::vector<wire::ValueRun> Step::value_runs() const {
  std::vector<wire::ValueRun> runs;
  for (std::uint64_t rank = 0; const ValueRun& run : value_runs_)
    runs.emplace_back(run.end_rank - std::exchange(rank, run.end_rank), run.bytes.size());
  return runs;
}

void Step::clear() {
  layout_.reset();
  placement_.reset();
  attributes_.reset();
  value_runs_.clear();
  if (values_.capacity() > MiB) values_ = Bytes();
}

void Step::take_values(const wire::Announce& announce, std::size_t writer_ranks) {
  const ByteView values = wire::bytes(announce.values());
  values_.assign(values.begin(), values.end());
  std::uint64_t ranks = 0;
  std::uint64_t offset = 0;
  for (const wire::ValueRun& run : wire::items(announce.value_runs())) {
    wire::require(run.ranks() <= writer_ranks - ranks, "values of more ranks than there are");
    value_runs_.push_back({ranks += run.ranks(), part_of(values_, offset, run.size())});
    offset += run.size();
  }
  wire::require(ranks == writer_ranks, "values of too few ranks");
}

}  // namespace sluice::stream
