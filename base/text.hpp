// Words, lists of them, and environment variables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice::inline base {

using Strings = std::vector<std::string>;

// These two leave out empty items.
Strings split(std::string_view text, char separator);

template <class Range = Strings>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  for (const auto& item : items)
    if (!std::string_view(item).empty()) text.append(text.empty() ? "" : separator).append(item);
  return text;
}

// "a, b, c", or "none".
template <class Range = Strings>
std::string listed(const Range& items, std::string_view separator = ", ") {
  const std::string text = join(items, separator);
  return text.empty() ? "none" : text;
}

bool contains(const Strings& items, std::string_view item);
void add_once(Strings& items, const std::string& item);

// Of ASCII letters only, whatever the program's locale.
std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

// Empty if the variable is unset.
std::string environment(const char* variable);

}  // namespace sluice::inline base
