#include "stream/reader/read_ahead_policy.hpp"

#include <random>

#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

TEST(ReadAheadPolicy, AReaderThatPicksAtRandomWastesLittle) {
  constexpr std::uint64_t steps = 1000;
  stream::ReadAheadPolicy policy;
  std::mt19937 random(1);
  std::uint64_t wasted = 0;
  for (std::uint64_t step = 0, last = 0, streak = 0; step < steps; ++step) {
    const std::uint64_t choice = random() % 2;
    const std::uint64_t guessed = policy.trusts(streak, 1) ? 1 : 0;
    const bool is_repeat = std::exchange(last, choice) == choice;
    streak = is_repeat ? streak + 1 : 1;
    wasted += is_repeat ? 0 : guessed * policy.depth();
    policy.note({.used = is_repeat ? guessed : 0, .wasted = is_repeat ? 0 : guessed});
  }
  EXPECT_LT(wasted, steps / 20);
}

TEST(ReadAheadPolicy, TrustReturnsWithGoodGuesses) {
  stream::ReadAheadPolicy policy;
  policy.note({.wasted = 1});
  EXPECT_FALSE(policy.trusts(2, 1));
  EXPECT_EQ(policy.depth(), 1);
  for (int step = 0; step < 64; ++step) policy.note({.used = 1});
  EXPECT_TRUE(policy.trusts(2, 1));
  EXPECT_EQ(policy.depth(), 64);
}

TEST(ReadAheadPolicy, LargeReadsAreNotCopiedWhereTheFabricIsFasterThanMemory) {
  stream::ReadAheadPolicy policy;
  policy.note({.fetched = 64 * MiB, .fetch_time = 3ms});
  for (int step = 0; step < 4; ++step) policy.note({.used = 64 * MiB, .copy_time = 6ms});
  EXPECT_FALSE(policy.trusts(9, 64 * MiB));
  EXPECT_TRUE(policy.trusts(9, KiB));
  policy.note({.fetched = 64 * MiB, .fetch_time = 30ms});
  EXPECT_TRUE(policy.trusts(9, 64 * MiB));
}

}  // namespace
}  // namespace sluice::test
