#include "base/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/text.hpp"

namespace sluice::inline base {
namespace {

// Levenshtein's, over the start of each word, so that a long one costs no time.
std::size_t edit_distance(std::string_view first, std::string_view second) {
  const std::string a = lower_case(first.substr(0, 64));
  const std::string b = lower_case(second.substr(0, 64));
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  const auto best = std::ranges::min_element(
      candidates, {}, [&](std::string_view candidate) { return edit_distance(word, candidate); });
  return best == candidates.end() ? std::string_view() : *best;
}

bool resembles(std::string_view word, std::string_view candidate) {
  return !candidate.empty() && edit_distance(word, candidate) <= (candidate.size() + 4) / 4;
}

}  // namespace sluice::inline base
