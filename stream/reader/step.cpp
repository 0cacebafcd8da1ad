#include "stream/reader/step.hpp"

#include <algorithm>

namespace sluice::stream {
namespace {

ByteView part_of(ByteView bytes, std::uint64_t offset, std::uint64_t size) {
  wire::require(lies_within(offset, size, bytes.size()), "a value out of range");
  return bytes.subspan(offset, size);
}

std::size_t default_block(const std::vector<Block>& blocks) {
  if (blocks.empty()) return 0;
  return std::ranges::upper_bound(blocks, blocks.front().writer_rank, {}, &Block::writer_rank) -
         blocks.begin() - 1;
}

}  // namespace

const Chunk& Step::chunk(int rank, std::size_t index, std::uint64_t bytes) const {
  index += placement_->first_chunk[rank];
  wire::require(index < placement_->first_chunk[rank + 1], "a block in a chunk that is not there");
  const Chunk& found = placement_->chunks[index];
  wire::require(bytes <= found.region->description().size() - found.offset,
                "a block that reaches outside its region");
  return found;
}

ByteView Step::value(std::string_view name, Type type, std::optional<std::size_t> block) const {
  const Variable& variable = layout_->variable(name, type, /*is_value=*/true);
  const std::size_t number = block ? *block : default_block(variable.blocks);
  const BlockPlace& place = layout_->place(variable, number);
  const int rank = variable.blocks[number].writer_rank;
  const ByteView all = std::ranges::upper_bound(value_runs_, static_cast<std::uint64_t>(rank), {},
                                                &ValueRun::end_rank)
                           ->bytes;
  const ByteView value = part_of(all, place.offset, place.bytes);
  if (type != string_type) return value;
  const auto text = load<wire::Text>(value);
  const std::uint64_t texts_at = layout_->texts_at(rank);
  return part_of(part_of(all, texts_at, all.size() - texts_at), text.offset(), text.size());
}

void Step::clear() {
  layout_.reset();
  placement_.reset();
  attributes_.reset();
  value_runs_.clear();
  if (values_.capacity() > MiB) values_ = Bytes();
}

void Step::take_values(const wire::Announce& announce) {
  const ByteView values = wire::bytes(announce.values());
  values_.assign(values.begin(), values.end());
  std::uint64_t ranks = 0;
  std::uint64_t offset = 0;
  for (const wire::ValueRun& run : wire::items(announce.value_runs())) {
    wire::require(run.ranks() <= layout_->ranks() - ranks, "values of more ranks than there are");
    value_runs_.push_back({ranks += run.ranks(), part_of(values_, offset, run.size())});
    offset += run.size();
  }
  wire::require(ranks == layout_->ranks(), "values of too few ranks");
}

}  // namespace sluice::stream
