// Lists as text.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::rdma {

using Strings = std::vector<std::string>;

// Leaves out empty items.
inline Strings split(std::string_view text, char separator) {
  Strings items;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(separator), text.size());
    if (length > 0) items.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return items;
}

// Leaves out empty items.
inline std::string join(const Strings& items, std::string_view separator = ", ") {
  std::string text;
  for (const std::string& item : items)
    if (!item.empty()) text.append(text.empty() ? "" : separator).append(item);
  return text;
}

inline bool contains(const Strings& items, std::string_view item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

inline void add_once(Strings& items, const std::string& item) {
  if (!contains(items, item)) items.push_back(item);
}

// Empty when the variable is unset.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): Sluice never sets one.
  return value != nullptr ? value : "";
}

}  // namespace sluice::rdma
