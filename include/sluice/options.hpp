#pragma once

#include <initializer_list>
#include <sluice/export.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice {

// A stream's options, as text. They are checked when a stream opens. Keys match in any letter
// case, a later entry overrides an earlier one, and SLUICE_OPTIONS overrides them all.
class Options {
 public:
  using Entry = std::pair<std::string, std::string>;

  Options() = default;
  Options(std::initializer_list<Entry> entries) : entries_(entries) {}
  Options(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  Options& set(std::string key, std::string value) {
    entries_.emplace_back(std::move(key), std::move(value));
    return *this;
  }

  [[nodiscard]] const std::vector<Entry>& entries() const noexcept { return entries_; }

 private:
  std::vector<Entry> entries_;
};

// The name of every option, for adapters that forward only some of their own parameters.
SLUICE_API std::vector<std::string_view> option_names();

// The option that `key` is most likely a misspelling of, or "" if it resembles none.
SLUICE_API std::string_view similar_option(std::string_view key);

}  // namespace sluice
