#pragma once

#include <algorithm>
#include <optional>

#include "dataplane/common/failure.hpp"

namespace sluice::dataplane {

// Finished reads, until the host polls them. Room is set aside when a read is accepted, so that
// finishing one cannot fail, not even in a destructor with no memory left.
class Completions {
 public:
  // Call before accepting a read, which must then be finished exactly once.
  void promise() {
    const std::size_t needed = entries_.size() + promised_ + 1;
    if (needed > entries_.capacity()) entries_.reserve(2 * needed);
    ++promised_;
  }

  void finish(std::uint64_t token, const std::optional<Failure>& failure) noexcept {
    --promised_;
    entries_.push_back({token, failure});
  }

  [[nodiscard]] std::size_t waiting() const { return entries_.size() - taken_; }

  // The texts last until the next call.
  std::size_t take(std::span<sluice_completion> room) {
    if (taken_ >= waiting()) {
      entries_.erase(entries_.begin(), entries_.begin() + taken_);
      taken_ = 0;
    }
    const std::size_t count = std::min(room.size(), waiting());
    for (sluice_completion& completion : room.first(count)) {
      const auto& [token, failure] = entries_[taken_++];
      completion = {token, failure ? failure->status() : SLUICE_OK,
                    failure ? failure->what() : nullptr};
    }
    return count;
  }

 private:
  struct Entry {
    std::uint64_t token;
    std::optional<Failure> failure;
  };
  std::vector<Entry> entries_;
  std::size_t taken_ = 0;
  std::size_t promised_ = 0;
};

}  // namespace sluice::dataplane
