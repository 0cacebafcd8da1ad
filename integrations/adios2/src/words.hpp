#pragma once

#include <adios2/helper/adiosString.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace sluice::adios {

inline std::string lower(std::string_view text) {
  return adios2::helper::LowerCase(std::string(text));
}

// In any letter case.
template <class Names>
bool is_among(std::string_view word, const Names& names) {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return lower(name) == lower(word); });
}

}  // namespace sluice::adios
