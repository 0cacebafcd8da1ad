#include "statistics.hpp"

#include <cstring>
#include <limits>
#include <sluice/gpu.hpp>

#include "tag.hpp"

namespace sluice::adios {
namespace {

template <class T>
constexpr bool has_order = std::is_arithmetic_v<T>;

template <class T>
void store(adios2::MinMaxStruct& range, T least, T greatest) {
  static_assert(sizeof(T) <= sizeof range.MinUnion);
  std::memcpy(&range.MinUnion, &least, sizeof least);
  std::memcpy(&range.MaxUnion, &greatest, sizeof greatest);
}

template <class T>
T load(const void* bytes) {
  T element;
  std::memcpy(&element, bytes, sizeof element);
  return element;
}

// Calls `visit(std::type_identity<T>{})` if `type` has an order.
template <class Visitor>
void visit_ordered(Type type, Visitor visit) {
  visit_type(type, [&]<class T>(std::type_identity<T> which) {
    if constexpr (has_order<T>) visit(which);
  });
}

void include_run(adios2::MinMaxStruct& range, Type type, const void* first, std::size_t elements) {
  visit_ordered(type, [&]<class T>(std::type_identity<T>) {
    T least = load<T>(&range.MinUnion);
    T greatest = load<T>(&range.MaxUnion);
    for (std::size_t i = 0; i < elements; ++i) {
      const T element = load<T>(static_cast<const std::byte*>(first) + i * sizeof(T));
      least = std::min(least, element);
      greatest = std::max(greatest, element);
    }
    store(range, least, greatest);
  });
}

void include_rows(adios2::MinMaxStruct& range, Type type, const std::byte* first, DimsView count,
                  std::span<const std::int64_t> strides) {
  if (count.size() == 1) return include_run(range, type, first, count[0]);
  for (std::uint64_t i = 0; i < count[0]; ++i)
    include_rows(range, type, first + i * strides[0], count.subspan(1), strides.subspan(1));
}

}  // namespace

adios2::MinMaxStruct empty_range(Type type) {
  adios2::MinMaxStruct range{};
  visit_ordered(type, [&]<class T>(std::type_identity<T>) {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity)
      store(range, Limits::infinity(), -Limits::infinity());
    else
      store(range, Limits::max(), Limits::lowest());
  });
  return range;
}

void mark_if_unknown(adios2::MinMaxStruct& range, Type type) noexcept {
  visit_type(type, [&]<class T>(std::type_identity<T>) {
    if constexpr (has_order<T>) {
      using Limits = std::numeric_limits<T>;
      if (load<T>(&range.MinUnion) <= load<T>(&range.MaxUnion)) return;
      if constexpr (Limits::has_quiet_NaN)
        store(range, Limits::quiet_NaN(), Limits::quiet_NaN());
      else
        store(range, Limits::lowest(), Limits::max());
    } else if constexpr (!std::is_same_v<T, std::string>) {
      const auto part = std::numeric_limits<typename T::value_type>::quiet_NaN();
      store(range, T(part, part), T(part, part));
    }
  });
}

void include_element(adios2::MinMaxStruct& range, Type type, const void* element) {
  include_run(range, type, element, 1);
}

void include_extremes(adios2::MinMaxStruct& range, Type type, std::span<const std::byte> extremes) {
  visit_ordered(type, [&]<class T>(std::type_identity<T>) {
    if (load<T>(extremes.data()) <= load<T>(extremes.data() + sizeof(T)))
      include_run(range, type, extremes.data(), 2);
  });
}

void Statistics::add_block(std::string_view name, Type type, const Layout& layout,
                           const std::byte* data) {
  Entry* entry = add(name, type);
  if (entry == nullptr || layout.empty()) return;
  const MemoryLayout memory = layout.memory();
  const std::uint64_t elements = volume(layout.count());
  if (is_gpu_memory(data)) {
    std::vector<std::byte> copy(elements * type.size);
    copy_elements({.type = type, .count = layout.count(), .from = memory}, {data, layout.bytes()},
                  copy);
    include_run(entry->range, type, copy.data(), elements);
  } else if (memory.strides.empty()) {
    include_run(entry->range, type, data, elements);
  } else {
    include_rows(entry->range, type, data + memory.offset, layout.count(), memory.strides);
  }
}

void Statistics::add_span(std::string_view name, Type type, std::span<const std::byte> data) {
  if (Entry* entry = add(name, type)) entry->unmeasured = data;
}

void Statistics::publish(Writer& writer) {
  for (Entry& entry : entries_) {
    const std::size_t size = entry.type.size;
    include_run(entry.range, entry.type, entry.unmeasured.data(), entry.unmeasured.size() / size);
    std::array<std::byte, sizeof entry.range> extremes{};
    std::memcpy(extremes.data(), &entry.range.MinUnion, size);
    std::memcpy(extremes.data() + size, &entry.range.MaxUnion, size);
    writer.put({.name = entry.name,
                .kind = Kind::value,
                .type = extremes_type(entry.type),
                .tag = statistics_tag,
                .auxiliary = true},
               std::span(extremes).first(2 * size));
  }
}

// Null for a type with no order.
Statistics::Entry* Statistics::add(std::string_view name, Type type) {
  Entry* entry = nullptr;
  visit_ordered(type, [&]<class T>(std::type_identity<T>) {
    entry = &entries_.emplace_back(
        Entry{.name = statistics_name(name), .type = type, .range = empty_range(type)});
  });
  return entry;
}

}  // namespace sluice::adios
