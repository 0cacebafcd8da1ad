// Min and Max. Under StatsLevel=1 an array has an auxiliary variable as its companion,
// with one value for each of its blocks: the least element and then the greatest.
#pragma once

#include <sluice/writer.hpp>

#include "layout.hpp"

namespace sluice::adios {

inline constexpr std::string_view statistics_suffix = "#min-max";

inline std::string statistics_name(std::string_view array) {
  return std::string(array).append(statistics_suffix);
}

// The other way round. Empty for any other name.
inline std::string_view array_with_statistics(std::string_view name) {
  return name.substr(
      0, name.ends_with(statistics_suffix) ? name.size() - statistics_suffix.size() : 0);
}

inline Type extremes_type(Type element) { return {Element::opaque, 2 * element.size}; }

// A range that holds nothing yet.
adios2::MinMaxStruct empty_range(Type type);
// If `range` is still empty, makes it say that nothing is known: NaN, or for integers the whole of
// the type's range. ADIOS2 has no other way to say so: an exception would abort AvailableVariables,
// and measuring on demand would make that call fetch every array.
void mark_if_unknown(adios2::MinMaxStruct& range, Type type) noexcept;

// Widens `range` to take in one element. Types with no order, and NaNs, leave it alone.
void include_element(adios2::MinMaxStruct& range, Type type, const void* element);
// The same for one of a companion's values, unless its block was empty.
void include_extremes(adios2::MinMaxStruct& range, Type type, std::span<const std::byte> extremes);

// Collects a step's extremes on the writer.
class Statistics {
 public:
  void add_block(std::string_view name, Type type, const Layout& layout, const std::byte* data);
  // The program has yet to fill a span, so it is measured in `publish`.
  void add_span(std::string_view name, Type type, std::span<const std::byte> data);
  void publish(Writer& writer);
  void clear() noexcept { entries_.clear(); }

 private:
  struct Entry {
    std::string name;
    Type type;
    adios2::MinMaxStruct range;
    std::span<const std::byte> unmeasured;
  };

  Entry* add(std::string_view name, Type type);

  std::vector<Entry> entries_;
};

}  // namespace sluice::adios
