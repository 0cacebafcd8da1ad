#include "tests/support/pattern.hpp"

#include <stdexcept>

namespace sluice::test {
namespace {

// Calls `visit` with each element's place in the box, and its place in the shape.
template <class Visit>
void for_each_element(const Dims& shape, const Box& box, std::uint64_t elements, Visit visit) {
  if (elements != volume(box.count)) throw std::logic_error("the buffer does not fit the box");
  const std::uint64_t row_length = box.count.empty() ? 1 : box.count.back();
  for (std::uint64_t row = 0; row < elements; row += row_length) {
    std::uint64_t first = 0;
    std::uint64_t rest = row;
    std::uint64_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      first += (box.start[axis] + rest % box.count[axis]) * stride;
      rest /= box.count[axis];
      stride *= shape[axis];
    }
    for (std::uint64_t i = 0; i < row_length; ++i) visit(row + i, first + i);
  }
}

}  // namespace

void fill_pattern(std::uint64_t step, const Dims& shape, const Box& box, std::span<Word> out) {
  for_each_element(shape, box, out.size(),
                   [&](std::uint64_t at, std::uint64_t index) { out[at] = word_at(step, index); });
}

std::vector<Word> pattern(std::uint64_t step, const Dims& shape, const Box& box) {
  std::vector<Word> words(volume(box.count));
  fill_pattern(step, shape, box, words);
  return words;
}

void verify_pattern(std::uint64_t step, const Dims& shape, const Box& box,
                    std::span<const Word> data) {
  for_each_element(shape, box, data.size(), [&](std::uint64_t at, std::uint64_t index) {
    if (data[at] == word_at(step, index)) return;
    throw std::logic_error("element " + std::to_string(index) + " of step " + std::to_string(step) +
                           (data[at] == poison ? " was never written" : " is wrong"));
  });
}

}  // namespace sluice::test
