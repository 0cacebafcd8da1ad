#include "bindings/c/arguments.hpp"

#include <algorithm>
#include <array>

#include "bindings/c/errors.hpp"

namespace sluice::c {

static_assert(SLUICE_CHAR == int(Element::character) && SLUICE_STRING == int(Element::string));
static_assert(SLUICE_LOCAL_ARRAY == int(Kind::local_array) && SLUICE_VALUE == int(Kind::value));

Type element_type(sluice_type type) {
  if (type == SLUICE_STRING)
    fail(ErrorCode::invalid_argument,
         "SLUICE_STRING is no element: use the calls whose names end in _string");
  const std::size_t size = sluice_type_size(type);
  if (size == 0) fail(ErrorCode::invalid_argument, "{} is no sluice_type", type);
  return {SLUICE_IS_RECORD(type) ? Element::opaque : static_cast<Element>(type), size};
}

sluice_type to_c(Type type) {
  return type.element == Element::opaque ? SLUICE_RECORD(type.size)
                                         : static_cast<sluice_type>(type.element);
}

sluice_counts to_c(const StepCounts& counts) {
  return {counts.queued, counts.dropped, counts.unread, counts.skipped};
}

DimsView optional_list(const std::uint64_t* list, int dimensions) {
  if (dimensions < 1 || dimensions > SLUICE_MAX_DIMENSIONS)
    fail(ErrorCode::invalid_argument, "`dimensions` is {}, and an array has 1 to {}", dimensions,
         SLUICE_MAX_DIMENSIONS);
  return list != nullptr ? DimsView(list, dimensions) : DimsView();
}

DimsView required_list(const std::uint64_t* list, int dimensions, const char* what) {
  return optional_list(&required(list, what), dimensions);
}

DimsView start_or_origin(const std::uint64_t* start, int dimensions) {
  static constexpr std::array<std::uint64_t, SLUICE_MAX_DIMENSIONS> origin{};
  return optional_list(start != nullptr ? start : origin.data(), dimensions);
}

Reach::Reach(Type type, DimsView count, const std::int64_t* strides) {
  if (strides != nullptr) layout.strides = {strides, count.size()};
  if (std::ranges::count(count, 0) > 0) return;

  auto above = static_cast<std::int64_t>(type.size);
  std::int64_t below = 0;
  bool overflow = false;
  for (std::size_t axis = 0; axis < count.size(); ++axis) {
    if (strides == nullptr) {
      overflow |= __builtin_mul_overflow(above, count[axis], &above);
      continue;
    }
    std::int64_t distance = 0;
    overflow |= __builtin_mul_overflow(count[axis] - 1, strides[axis], &distance);
    overflow |= distance < 0 ? __builtin_sub_overflow(below, distance, &below)
                             : __builtin_add_overflow(above, distance, &above);
  }
  if (overflow || __builtin_add_overflow(above, below, &above))
    fail(ErrorCode::limit_exceeded, "the count spans more bytes than any memory holds");
  layout.offset = below;
  bytes = above;
}

void Reach::require_address(const void* first) const {
  if (first == nullptr && bytes > 0) fail(ErrorCode::invalid_argument, "the data pointer is null");
}

}  // namespace sluice::c

size_t sluice_type_size(sluice_type type) {
  static constexpr std::size_t wide = sizeof(long double);
  static constexpr std::array<std::size_t, SLUICE_STRING + 1> sizes{
      0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, wide, 8, 16, 2 * wide, 1};
  if (SLUICE_IS_RECORD(type)) return type / SLUICE_RECORD(1);
  return type < sizes.size() ? sizes[type] : 0;
}

sluice_code sluice_slab(uint64_t extent, int part, int parts, uint64_t* start,
                        uint64_t* count) try {
  const sluice::Box box = sluice::slab({extent}, part, parts);
  sluice::c::required(start, "start") = box.start.front();
  sluice::c::required(count, "count") = box.count.front();
  return SLUICE_SUCCESS;
} catch (const std::exception&) {
  return sluice::c::report("sluice");
}
