// Finds what a misspelt word was meant to be. Letter case never counts.
#pragma once

#include <span>
#include <string_view>

namespace sluice::inline base {

// Empty if there are no candidates.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);
bool resembles(std::string_view word, std::string_view candidate);

}  // namespace sluice::inline base
