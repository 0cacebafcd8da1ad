// Turns C's types, lists and bare pointers into what the C++ API takes, and back.
#pragma once

#include <sluice/sluice.h>

#include <sluice/types.hpp>

namespace sluice::c {

// Of an array's or a value's elements, so never a string.
Type element_type(sluice_type type);
sluice_type to_c(Type type);
sluice_counts to_c(const StepCounts& counts);

// Empty if `list` is null.
DimsView optional_list(const std::uint64_t* list, int dimensions);
DimsView required_list(const std::uint64_t* list, int dimensions, const char* what);
DimsView start_or_origin(const std::uint64_t* start, int dimensions);

// C gives the address of the first element, and the library wants all the memory that they span.
struct Reach {
  Reach(Type type, DimsView count, const std::int64_t* strides);

  template <class Byte>
  std::span<Byte> around(Byte* first) const {
    require_address(first);
    return {first - layout.offset, bytes};
  }

  MemoryLayout layout;
  std::uint64_t bytes = 0;

 private:
  void require_address(const void* first) const;
};

// `count` elements, side by side.
inline Reach dense(Type type, std::uint64_t count) { return {type, {&count, 1}, nullptr}; }

}  // namespace sluice::c
