// Seeded random decompositions against random selections, with every element checked.
#include <numeric>
#include <random>

#include "tests/scenarios/fixture.hpp"

namespace sluice::test {
namespace {

using Random = std::mt19937_64;

constexpr int random_steps = 60;

// Cuts the box at random, again and again.
void cut(const Box& box, int depth, Random& random, std::vector<Box>& pieces) {
  if (depth == 0) return pieces.push_back(box);
  const std::size_t axis = random() % box.count.size();
  Box low = box;
  Box high = box;
  low.count[axis] = random() % (box.count[axis] + 1);
  high.start[axis] += low.count[axis];
  high.count[axis] -= low.count[axis];
  cut(low, depth - 1, random, pieces);
  cut(high, depth - 1, random, pieces);
}

// Layouts last two steps and come back later, so that whatever is cached by layout is tried too.
void put_random_blocks(Writer& writer, int rank, int ranks) {
  Random random(writer.step() / 2 % 20);
  Dims shape(1 + random() % 4);
  const Dims longest{100'000, 400, 50, 16};
  for (std::uint64_t& extent : shape) extent = 1 + random() % longest[shape.size() - 1];
  std::vector<Box> pieces;
  cut({Dims(shape.size(), 0), shape}, static_cast<int>(random() % 6), random, pieces);
  for (const Box& piece : pieces)
    if (static_cast<int>(random() % ranks) == rank)
      writer.put<Word>("field", shape, piece, pattern(writer.step(), shape, piece));
}

// Some of every n-th element, into memory whose axes are shuffled, padded and reversed.
class RandomSelection {
 public:
  RandomSelection(const Dims& shape, Random& random) : shape_(shape), strides_(shape.size()) {
    const bool plain = random() % 2 == 0;
    for (const std::uint64_t extent : shape) {
      start_.push_back(random() % 2 * (random() % extent));
      every_.push_back(plain ? 1 : 1 + random() % 3);
      const std::uint64_t most = (extent - start_.back() - 1) / every_.back() + 1;
      count_.push_back(most - random() % 2 * (random() % most));
    }
    lay_out(plain, random);
  }

  void request(Reader& reader) {
    reader.get({.name = "field",
                .type = type_of<Word>,
                .start = start_,
                .count = count_,
                .every = every_,
                .memory = {strides_, offset_}},
               std::as_writable_bytes(std::span(memory_)));
  }

  [[nodiscard]] bool holds_exactly(std::uint64_t step) const {
    std::vector<Word> expected(memory_.size(), poison);
    for (std::uint64_t element = 0, all = volume(count_); element < all; ++element) {
      std::uint64_t index = 0;
      std::uint64_t at = offset_;
      for (std::uint64_t axis = 0, rest = element; axis < shape_.size(); rest /= count_[axis++]) {
        index = index * shape_[axis] + start_[axis] + rest % count_[axis] * every_[axis];
        at += rest % count_[axis] * strides_[axis];
      }
      expected[at / sizeof(Word)] = word_at(step, index);
    }
    return memory_ == expected;
  }

 private:
  void lay_out(bool plain, Random& random) {
    std::vector<std::size_t> fastest_first(shape_.size());
    std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
    if (!plain) std::shuffle(fastest_first.begin(), fastest_first.end(), random);
    std::uint64_t bytes = sizeof(Word);
    for (const std::size_t axis : fastest_first) {
      const bool reversed = !plain && random() % 4 == 0;
      strides_[axis] = static_cast<std::int64_t>(reversed ? -bytes : bytes);
      if (reversed) offset_ += (count_[axis] - 1) * bytes;
      bytes *= count_[axis] + (plain ? 0 : random() % 3);
    }
    memory_.assign(bytes / sizeof(Word), poison);
  }

  Dims shape_, start_, count_, every_;
  std::vector<std::int64_t> strides_;
  std::uint64_t offset_ = 0;
  std::vector<Word> memory_;
};

void check_random_selections(Reader& reader, int rank) {
  const std::uint64_t step = reader.step();
  Random random(step / 3 * 100 + rank);
  std::vector<RandomSelection> selections;
  for (auto left = random() % 4; left > 0; --left)
    selections.emplace_back(reader.variable("field").shape, random);
  for (RandomSelection& selection : selections) selection.request(reader);
  reader.end_step();
  for (const RandomSelection& selection : selections)
    EXPECT_TRUE(selection.holds_exactly(step)) << "step " << step << ", rank " << rank;
}

class Selections : public OnEachPlane<Streams> {
 protected:
  void stream(int writers, int readers) {
    const RankMain write = [&](int rank, const std::shared_ptr<Cohort>& cohort) {
      Writer writer(name(), options, cohort);
      while (writer.step() < random_steps) {
        writer.begin_step();
        put_random_blocks(writer, rank, writers);
        writer.end_step();
      }
      writer.close();
    };
    const RankMain read = [&](int rank, const std::shared_ptr<Cohort>& cohort) {
      Reader reader(name(), options, cohort);
      int steps = 0;
      for (; reader.begin_step() == StepStatus::ok; ++steps) check_random_selections(reader, rank);
      EXPECT_EQ(steps, random_steps);
      reader.close();
    };
    run({{writers, write}, {readers, read}});
  }
};

TEST_P(Selections, OneToOne) { stream(1, 1); }
TEST_P(Selections, FourToThree) { stream(4, 3); }

ON_EACH_PLANE(Selections);

}  // namespace
}  // namespace sluice::test
