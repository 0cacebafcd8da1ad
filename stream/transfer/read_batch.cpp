#include "stream/transfer/read_batch.hpp"

#include <algorithm>

namespace sluice::stream {

void RowCursor::start(std::span<const StridedCopy> copies) {
  copies_ = copies;
  enter_copy();
}

RowCursor::Row RowCursor::row() const {
  const StridedCopy& copy = copies_.front();
  Row row{copy.from + bytes_done_, copy.to + bytes_done_, copy.run - bytes_done_, {1, 0, 0}};
  for (std::size_t i = 0; i < position_.size(); ++i) {
    row.from += position_[i] * static_cast<std::uint64_t>(copy.axes[i].from);
    row.to += static_cast<std::int64_t>(position_[i]) * copy.axes[i].to;
  }
  if (!position_.empty() && bytes_done_ == 0) {
    row.axis = copy.axes.back();
    row.axis.count -= position_.back();
  }
  return row;
}

void RowCursor::skip_runs(std::uint64_t runs) {
  bytes_done_ = 0;
  for (std::size_t i = position_.size(); i-- > 0; runs = 1) {
    position_[i] += runs;
    if (position_[i] < copies_.front().axes[i].count) return;
    position_[i] = 0;
  }
  copies_ = copies_.subspan(1);
  enter_copy();
}

void RowCursor::enter_copy() {
  position_.assign(done() ? 0 : copies_.front().axes.size(), 0);
  bytes_done_ = 0;
}

void ReadBatch::fill(RowCursor& cursor, const Shape& shape) {
  constexpr std::size_t most_gathered_rows = 4096;
  const std::uint64_t merge_below = std::min(shape.merge_below, most_scratch / 4);
  clear();
  element_size_ = cursor.element_size();
  while (!cursor.done() && bytes_ < shape.longest && segments_.size() < most_segments &&
         gathered_.size() < most_gathered_rows) {
    const RowCursor::Row row = cursor.row();
    const std::uint64_t modest_gap = std::min(merge_below, std::max(3 * row.run, block_alignment));
    if (row.run >= merge_below)
      add_direct(cursor, row, shape.longest);
    else if (!add_gathered(cursor, row, shape.is_fabric ? merge_below : modest_gap))
      return;
  }
}

void ReadBatch::fill_with_start(std::uint64_t bytes) {
  clear();
  fetch_to_scratch(0, bytes, 0);
}

void ReadBatch::unpack() const {
  for (const RowCursor::Row& row : gathered_)
    copy_strided(row.to, scratch_.get() + row.from, row.run, {&row.axis, 1});
}

void ReadBatch::clear() {
  segments_.clear();
  gathered_.clear();
  scratch_used_ = bytes_ = element_size_ = 0;
  last_is_scratch_ = false;
}

void ReadBatch::add_direct(RowCursor& cursor, const RowCursor::Row& row, std::uint64_t longest) {
  last_is_scratch_ = false;
  if (row.run > longest) {
    segments_.push_back({row.from, longest, row.to});
    bytes_ += longest;
    return cursor.skip_bytes(longest);
  }
  const std::uint64_t runs = std::min({row.axis.count, most_segments - segments_.size(),
                                       (longest - bytes_ + row.run - 1) / row.run});
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(runs); ++i)
    segments_.push_back({row.from + i * row.axis.from, row.run, row.to + i * row.axis.to});
  bytes_ += runs * row.run;
  cursor.skip_runs(runs);
}

// False if the scratch is full.
bool ReadBatch::add_gathered(RowCursor& cursor, const RowCursor::Row& row,
                             std::uint64_t widest_gap) {
  if (scratch_used_ + widest_gap + row.run > most_scratch) return false;
  const std::uint64_t room = most_scratch - scratch_used_ - widest_gap;
  const auto stride = static_cast<std::uint64_t>(row.axis.from);

  RowCursor::Row gathered = row;
  if (row.axis.count == 1 || stride - row.run <= widest_gap) {
    if (row.axis.count > 1)
      gathered.axis.count = std::min(row.axis.count, (room - row.run) / stride + 1);
    gathered.from =
        fetch_to_scratch(row.from, (gathered.axis.count - 1) * stride + row.run, widest_gap);
  } else {
    gathered.axis.count =
        std::min({row.axis.count, room / row.run, most_segments - segments_.size()});
    gathered.axis.from = static_cast<std::int64_t>(row.run);
    gathered.from = fetch_to_scratch(row.from, row.run, widest_gap);
    for (std::uint64_t i = 1; i < gathered.axis.count; ++i)
      fetch_to_scratch(row.from + i * stride, row.run, 0);
  }
  gathered_.push_back(gathered);
  cursor.skip_runs(gathered.axis.count);
  return true;
}

// Returns where in the scratch the bytes will be.
std::uint64_t ReadBatch::fetch_to_scratch(std::uint64_t from, std::uint64_t bytes,
                                          std::uint64_t widest_gap) {
  if (!scratch_) scratch_ = std::make_unique_for_overwrite<std::byte[]>(most_scratch);
  const std::uint64_t end =
      last_is_scratch_ ? segments_.back().offset + segments_.back().length : 0;
  std::uint64_t added = bytes;
  if (last_is_scratch_ && from >= end && from - end <= widest_gap) {
    added += from - end;
    segments_.back().length += added;
  } else {
    segments_.push_back({from, bytes, scratch_.get() + scratch_used_});
  }
  last_is_scratch_ = true;
  scratch_used_ += added;
  bytes_ += added;
  return scratch_used_ - bytes;
}

}  // namespace sluice::stream
