#pragma once

#include <algorithm>

#include "types.hpp"

namespace sluice::adios {

// One Put's or Get's selection in Sluice's terms: row-major, with a memory selection as strides.
// Fortran's order needs only the dimensions reversed, and leaves the bytes alone. An engine keeps
// one of these and reuses its storage.
class Layout {
 public:
  explicit Layout(bool column_major) : column_major_(column_major) {}

  // A dense buffer. An empty `start` is the origin.
  void select(DimsView start, DimsView count, std::size_t element_size);
  // The selection lies at `start` in a buffer of `count` elements. Empty ones change nothing.
  void select_memory(DimsView start, DimsView count, std::string_view name);

  // Valid until the next call.
  DimsView shape(DimsView shape);
  [[nodiscard]] DimsView start() const { return start_; }
  [[nodiscard]] DimsView count() const { return count_; }
  [[nodiscard]] bool empty() const { return std::ranges::find(count_, 0) != count_.end(); }
  // Of the caller's whole buffer.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] MemoryLayout memory() const {
    return dense_ ? MemoryLayout{} : MemoryLayout{strides_, offset_};
  }
  // For the part of the selection that begins at `corner`.
  [[nodiscard]] MemoryLayout memory_from(DimsView corner) const;

 private:
  void assign(Dims& to, DimsView from) const;
  void set_buffer(DimsView extents);

  bool column_major_;
  bool dense_ = true;
  std::size_t element_size_ = 0;
  std::size_t bytes_ = 0;
  std::uint64_t offset_ = 0;
  Dims shape_, start_, count_, memory_start_, memory_count_;
  std::vector<std::int64_t> strides_;
};

}  // namespace sluice::adios
