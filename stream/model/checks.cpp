#include "stream/model/checks.hpp"

#include <algorithm>
#include <array>

namespace sluice::stream {

std::string to_text(DimsView dims) {
  std::string text;
  for (const std::uint64_t each : dims) text += (text.empty() ? "" : ", ") + std::to_string(each);
  return '[' + text + ']';
}

void require_name(std::string_view name) {
  if (name.empty()) fail(ErrorCode::invalid_argument, "the name is empty");
  require_within(name.size(), limits::name_bytes, "the length of the name");
}

bool is_valid(Type type) {
  static constexpr std::array<std::uint64_t, 17> sizes{0, 1, 1, 2, 4, 8,  1, 2, 4,
                                                       8, 4, 8, 0, 8, 16, 0, 1};
  const auto element = static_cast<std::size_t>(type.element);
  if (type.element == Element::opaque) return type.size > 0;
  if (type.has_long_doubles()) {
    const std::uint64_t parts = type.element == Element::long_double ? 1 : 2;
    return type.size == parts * (type.long_double_digits == DBL_MANT_DIG ? 8 : 16);
  }
  return element < sizes.size() && type.size == sizes.at(element);
}

bool is_valid(Kind kind, Type type) {
  return kind <= Kind::value && is_valid(type) && (type != string_type || kind == Kind::value);
}

bool fits(std::uint64_t start, std::uint64_t count, std::uint64_t extent, std::uint64_t every) {
  if (count == 0 || every == 1) return lies_within(start, count, extent);
  return start < extent && count - 1 <= (extent - start - 1) / every;
}

std::optional<std::uint64_t> byte_size(DimsView count, std::uint64_t element_size) {
  if (std::ranges::count(count, 0) > 0) return 0;
  std::uint64_t bytes = element_size;
  for (const std::uint64_t each : count)
    if (__builtin_mul_overflow(bytes, each, &bytes)) return std::nullopt;
  return bytes < std::uint64_t{1} << 62 ? std::optional(bytes) : std::nullopt;
}

std::uint64_t require_byte_size(std::string_view name, DimsView count, Type type) {
  const std::optional<std::uint64_t> bytes = byte_size(count, type.size);
  if (!bytes)
    fail(ErrorCode::limit_exceeded, "'{}': {} elements of {} are more than any memory holds", name,
         to_text(count), to_string(type));
  return *bytes;
}

void require_buffer(std::string_view name, DimsView count, Type type, const MemoryLayout& memory,
                    std::uint64_t buffer_size) {
  const std::uint64_t bytes = require_byte_size(name, count, type);
  if (memory.strides.empty()) {
    if (memory.offset != 0)
      fail(ErrorCode::invalid_argument, "'{}': a memory offset needs strides", name);
    if (buffer_size != bytes)
      fail(ErrorCode::size_mismatch, "'{}': {} elements of {} take {} bytes, but the buffer has {}",
           name, to_text(count), to_string(type), bytes, buffer_size);
    return;
  }
  if (memory.strides.size() != count.size())
    fail(ErrorCode::invalid_argument, "'{}': there are {} strides for {} dimensions", name,
         memory.strides.size(), count.size());
  if (bytes == 0) return;

  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  bool overflow = __builtin_add_overflow(memory.offset, 0, &lowest) ||
                  __builtin_add_overflow(memory.offset, type.size, &highest);
  for (std::size_t axis = 0; axis < count.size(); ++axis) {
    std::int64_t reach = 0;
    overflow |= __builtin_mul_overflow(count[axis] - 1, memory.strides[axis], &reach);
    std::int64_t& end = reach < 0 ? lowest : highest;
    overflow |= __builtin_add_overflow(end, reach, &end);
  }
  if (overflow || lowest < 0 || static_cast<std::uint64_t>(highest) > buffer_size)
    fail(ErrorCode::size_mismatch,
         "'{}': with these strides, {} elements of {} reach outside the buffer of {} bytes", name,
         to_text(count), to_string(type), buffer_size);
}

void fail_on_difference(std::string_view name, const Signature& a, std::string_view first,
                        const Signature& b, std::string_view second) {
  if (a.kind != b.kind || a.type != b.type)
    fail(ErrorCode::type_mismatch, "'{}' is a {} of {} {}, but a {} of {} {}", name,
         to_string(a.kind), to_string(a.type), first, to_string(b.kind), to_string(b.type), second);
  if (a.tag != b.tag || a.auxiliary != b.auxiliary)
    fail(ErrorCode::invalid_argument, "'{}' has one tag {}, and another {}", name, first, second);
  fail(ErrorCode::invalid_argument, "'{}' has the shape {} {}, but {} {}", name, to_text(a.shape),
       first, to_text(b.shape), second);
}

}  // namespace sluice::stream
