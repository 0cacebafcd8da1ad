#pragma once

// Which steps a recording has. Damage to one entry costs no other step.
#include <optional>
#include <vector>

#include "stream/recording/format.hpp"

namespace sluice::stream {

struct RecordingIndex {
  // A step, or the place of one whose entry is damaged. That has the number of the step before it.
  struct Item {
    IndexEntry entry;
    bool is_damaged = false;
    bool is_first = false;  // and then it has no number
  };

  // Whether the folder is meant for a recording, though it may not open.
  static bool exists_in(const std::filesystem::path& folder);
  explicit RecordingIndex(const std::filesystem::path& folder);

  // Of the steps that are not damaged, ascending.
  [[nodiscard]] std::vector<std::uint64_t> numbers() const;

  IndexHeader header;
  std::vector<Item> items;  // by number
  std::optional<IndexEntry> end;
};

}  // namespace sluice::stream
