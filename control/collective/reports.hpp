#pragma once

#include <algorithm>
#include <iterator>
#include <ranges>

#include "base/bytes.hpp"

namespace sluice::control {

// What each rank has told rank 0, in rank order. It borrows the bytes, and the views of them.
class Reports {
 public:
  class Iterator;

  // One view a rank.
  template <std::ranges::contiguous_range Views>
  Reports(const Views& each) : Reports(each, std::size(each)) {}
  // The last view stands for all further ranks too.
  Reports(std::span<const ByteView> first, std::size_t ranks) : views_(first), ranks_(ranks) {}

  [[nodiscard]] std::size_t size() const { return ranks_; }
  ByteView operator[](std::size_t rank) const { return views_[std::min(rank, views_.size() - 1)]; }
  [[nodiscard]] Iterator begin() const;
  [[nodiscard]] Iterator end() const;

  // Whether all ranks but 0 are known to have sent the same bytes, so that ranks 0 and 1 tell all.
  // It is true of a job of one or two.
  [[nodiscard]] bool others_alike() const { return views_.size() <= 2; }

 private:
  std::span<const ByteView> views_;
  std::size_t ranks_;
};

class Reports::Iterator {
 public:
  using value_type = ByteView;
  using difference_type = std::ptrdiff_t;

  Iterator() = default;
  Iterator(const Reports& reports, std::size_t rank) : reports_(&reports), rank_(rank) {}

  ByteView operator*() const { return (*reports_)[rank_]; }
  Iterator& operator++() { return ++rank_, *this; }
  Iterator operator++(int) { return {*reports_, rank_++}; }
  bool operator==(const Iterator&) const = default;

 private:
  const Reports* reports_ = nullptr;
  std::size_t rank_ = 0;
};

inline Reports::Iterator Reports::begin() const { return {*this, 0}; }
inline Reports::Iterator Reports::end() const { return {*this, ranks_}; }

static_assert(std::forward_iterator<Reports::Iterator>);

}  // namespace sluice::control
