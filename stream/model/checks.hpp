// What makes a name, a type, a box or a buffer valid, for callers and peers alike.
#pragma once

#include <algorithm>
#include <optional>

#include "stream/model/limits.hpp"

namespace sluice::stream {

// "[2, 3]".
std::string to_text(DimsView dims);

// Not memcmp, whose call costs more than these few numbers do.
inline bool same_dims(DimsView a, DimsView b) {
  return std::ranges::equal(a, b, [](std::uint64_t x, std::uint64_t y) { return x == y; });
}

// Where part `part` of `parts` begins: length * part / parts, without overflow.
constexpr std::uint64_t slab_edge(std::uint64_t length, std::uint64_t part, std::uint64_t parts) {
  return length / parts * part + length % parts * part / parts;
}

void require_name(std::string_view name);
bool is_valid(Type type);
bool is_valid(Kind kind, Type type);
// Whether `count` elements that lie `every` apart, from `start`, end within `extent`.
bool fits(std::uint64_t start, std::uint64_t count, std::uint64_t extent, std::uint64_t every = 1);
// Empty if it is 2^62 or more, so that sums of a few sizes cannot overflow.
std::optional<std::uint64_t> byte_size(DimsView count, std::uint64_t element_size);
std::uint64_t require_byte_size(std::string_view name, DimsView count, Type type);

// Throws unless a buffer of this size holds `count` elements, laid out as `memory` says.
void require_buffer(std::string_view name, DimsView count, Type type, const MemoryLayout& memory,
                    std::uint64_t buffer_size);

// What all blocks of a variable share.
struct Signature {
  Kind kind;
  Type type;
  DimsView shape;
  std::string_view tag;
  bool auxiliary = false;

  bool operator==(const Signature& other) const {
    return kind == other.kind && type == other.type && same_dims(shape, other.shape) &&
           tag == other.tag && auxiliary == other.auxiliary;
  }
};

// Throws an error that says how they differ. `first` and `second` complete "it is float64 ...".
[[noreturn]] void fail_on_difference(std::string_view name, const Signature& a,
                                     std::string_view first, const Signature& b,
                                     std::string_view second);

}  // namespace sluice::stream
