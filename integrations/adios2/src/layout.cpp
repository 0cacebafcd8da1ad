#include "layout.hpp"

#include <sluice/error.hpp>

namespace sluice::adios {

void Layout::select(DimsView start, DimsView count, std::size_t element_size) {
  assign(count_, count);
  if (start.empty())
    start_.assign(count.size(), 0);
  else
    assign(start_, start);
  element_size_ = element_size;
  dense_ = true;
  offset_ = 0;
  set_buffer(count_);
}

void Layout::select_memory(DimsView start, DimsView count, std::string_view name) {
  if (count.empty() || empty()) return;
  assign(memory_start_, start);
  assign(memory_count_, count);
  bool fits = start.size() == count_.size() && count.size() == count_.size();
  for (std::size_t d = 0; fits && d < count_.size(); ++d)
    fits = count_[d] <= memory_count_[d] && memory_start_[d] <= memory_count_[d] - count_[d];
  if (!fits)
    throw std::invalid_argument("the selection of '" + printable(name) +
                                "' does not fit inside its memory selection");
  dense_ = false;
  set_buffer(memory_count_);
  for (std::size_t d = 0; d < count_.size(); ++d) offset_ += memory_start_[d] * strides_[d];
}

DimsView Layout::shape(DimsView shape) {
  assign(shape_, shape);
  return shape_;
}

MemoryLayout Layout::memory_from(DimsView corner) const {
  std::uint64_t offset = offset_;
  for (std::size_t d = 0; d < count_.size(); ++d) offset += (corner[d] - start_[d]) * strides_[d];
  return {strides_, offset};
}

void Layout::assign(Dims& to, DimsView from) const {
  if (column_major_)
    to.assign(from.rbegin(), from.rend());
  else
    to.assign(from.begin(), from.end());
}

// A size that wraps round is refused by Sluice, which works it out again from the dimensions.
void Layout::set_buffer(DimsView extents) {
  strides_.resize(extents.size());
  bytes_ = element_size_;
  for (std::size_t d = extents.size(); d-- > 0;) {
    strides_[d] = static_cast<std::int64_t>(bytes_);
    bytes_ *= extents[d];
  }
}

}  // namespace sluice::adios
