// What a stream carries: element types, boxes, variables and attributes.
#pragma once

#include <cfloat>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <sluice/export.hpp>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace sluice {

// Arrays are row-major: the last dimension varies fastest.
using Dims = std::vector<std::uint64_t>;
using DimsView = std::span<const std::uint64_t>;

struct Box {
  Dims start;
  Dims count;

  bool operator==(const Box&) const = default;
};

// The number of elements. Throws if it needs more than 64 bits.
SLUICE_API std::uint64_t volume(DimsView count);

// Part `part` of `parts` nearly equal slabs of `shape`, cut along `axis`. A slab may be empty.
SLUICE_API Box slab(const Dims& shape, int part, int parts, std::size_t axis = 0);

// The numbers travel between processes, and never change.
enum class Element : std::uint8_t {
  opaque = 0,  // a record of any fixed size
  character = 1,
  int8 = 2,
  int16 = 3,
  int32 = 4,
  int64 = 5,
  uint8 = 6,
  uint16 = 7,
  uint32 = 8,
  uint64 = 9,
  float32 = 10,
  float64 = 11,
  long_double = 12,
  complex64 = 13,
  complex128 = 14,
  complex_long_double = 15,
  string = 16,  // values and attributes only
};

struct Type {
  Element element = Element::opaque;
  std::uint64_t size = 0;  // of one element, in bytes; 1 for a string
  // Tells the formats of long double apart, which differ between processors and compiler flags
  // though their sizes do not. Leave it as it is: it is the program's own.
  std::uint8_t long_double_digits = LDBL_MANT_DIG;

  [[nodiscard]] constexpr bool has_long_doubles() const {
    return element == Element::long_double || element == Element::complex_long_double;
  }
  constexpr bool operator==(const Type& other) const {
    return element == other.element && size == other.size &&
           (!has_long_doubles() || long_double_digits == other.long_double_digits);
  }
};

inline constexpr Type string_type{Element::string, 1};

// "float64", or "opaque[24]".
SLUICE_API std::string to_string(Type type);

// What can be an element. Any trivially copyable class is an opaque record.
template <class T>
concept Storable = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                   !std::is_array_v<T> && !std::is_convertible_v<T, std::string_view>;

namespace detail {

template <class T>
constexpr Element integer_element() {
  constexpr bool is_signed = std::is_signed_v<T>;
  switch (sizeof(T)) {
    case 1:
      return is_signed ? Element::int8 : Element::uint8;
    case 2:
      return is_signed ? Element::int16 : Element::uint16;
    case 4:
      return is_signed ? Element::int32 : Element::uint32;
    case 8:
      return is_signed ? Element::int64 : Element::uint64;
    default:
      return Element::opaque;
  }
}

template <class T>
constexpr Element element_of() {
  if (std::is_same_v<T, char>) return Element::character;
  if (std::is_integral_v<T>) return integer_element<T>();
  if (std::is_same_v<T, float>) return Element::float32;
  if (std::is_same_v<T, double>) return Element::float64;
  if (std::is_same_v<T, long double>) return Element::long_double;
  if (std::is_same_v<T, std::complex<float>>) return Element::complex64;
  if (std::is_same_v<T, std::complex<double>>) return Element::complex128;
  if (std::is_same_v<T, std::complex<long double>>) return Element::complex_long_double;
  return Element::opaque;
}

}  // namespace detail

template <Storable T>
inline constexpr Type type_of{detail::element_of<std::remove_cv_t<T>>(), sizeof(T)};

enum class Kind : std::uint8_t {
  global_array = 0,  // blocks placed in a shape
  local_array = 1,   // blocks with no shape
  value = 2,         // one element or string a block
};

// "global array", "local array" or "value".
SLUICE_API std::string_view to_string(Kind kind) noexcept;

// What one put made. A local array's block starts at zero, and a value's box has no dimensions.
struct Block {
  Box box;
  int writer_rank = 0;
};

struct Variable {
  std::string name;
  Kind kind = Kind::global_array;
  Type type;
  Dims shape;                 // of a global array
  std::vector<Block> blocks;  // by writer rank, then in the order they were put
  std::string tag;            // see PutRequest
  bool auxiliary = false;     // the same
};

// A value, a string, or a list of either.
struct Attribute {
  std::string name;
  Type type;
  bool is_list = false;
  std::vector<std::byte> data;       // the elements, unless they are strings
  std::vector<std::string> strings;  // the elements, if they are
};

// Where a block's elements lie in the caller's buffer. By default they fill it, in row-major order.
struct MemoryLayout {
  // The bytes from an element to the next in each dimension, which may be negative.
  std::span<const std::int64_t> strides;
  // With strides: the bytes from the start of the buffer to the first element.
  std::uint64_t offset = 0;
};

// Running totals of steps. A reader knows the writer's as of the last step or end that reached it.
struct StepCounts {
  std::uint64_t queued = 0;   // the writer's end_step accepted them
  std::uint64_t dropped = 0;  // QueueFullPolicy=Discard refused them
  std::uint64_t unread = 0;   // queued, and then freed before any reader finished them
  std::uint64_t skipped = 0;  // passed over by this reader; for a writer, the sum over readers
};

}  // namespace sluice
