#include <algorithm>
#include <array>
#include <sluice/observer.hpp>

#include "stream/model/checks.hpp"

namespace sluice {
namespace {

template <class Enum, std::size_t Size>
std::string_view name_among(const std::array<const char*, Size>& names, Enum value) noexcept {
  const auto index = static_cast<std::size_t>(value);
  return index < Size ? names[index] : "unknown";
}

}  // namespace

std::uint64_t volume(DimsView count) {
  if (std::ranges::count(count, 0) > 0) return 0;
  std::uint64_t elements = 1;
  for (const std::uint64_t each : count)
    if (__builtin_mul_overflow(elements, each, &elements))
      fail(ErrorCode::limit_exceeded, "the volume of {} needs more than 64 bits",
           stream::to_text(count));
  return elements;
}

Box slab(const Dims& shape, int part, int parts, std::size_t axis) {
  if (axis >= shape.size() || part < 0 || part >= parts)
    fail(ErrorCode::invalid_argument, "there is no slab {} of {} along axis {} of {}", part, parts,
         axis, stream::to_text(shape));
  Box box{Dims(shape.size()), shape};
  box.start[axis] = stream::slab_edge(shape[axis], part, parts);
  box.count[axis] = stream::slab_edge(shape[axis], part + 1, parts) - box.start[axis];
  return box;
}

std::string to_string(Type type) {
  static constexpr std::array names{"opaque",      "char",      "int8",       "int16",
                                    "int32",       "int64",     "uint8",      "uint16",
                                    "uint32",      "uint64",    "float32",    "float64",
                                    "long double", "complex64", "complex128", "complex long double",
                                    "string"};
  if (type.element == Element::opaque) return fmt::format("opaque[{}]", type.size);
  if (type != Type{type.element, type.size})
    return fmt::format("{} with a {}-bit significand", name_among(names, type.element),
                       type.long_double_digits);
  return std::string(name_among(names, type.element));
}

std::string_view to_string(Kind kind) noexcept {
  return name_among(std::array{"global array", "local array", "value"}, kind);
}

std::string_view to_string(WriterState state) noexcept {
  return name_among(std::array{"waiting for readers", "running", "blocked", "closing", "closed"},
                    state);
}

}  // namespace sluice
