#include "stream/transport/link_health.hpp"

#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

class LinkHealthTest : public testing::Test {
 protected:
  void come_up() {
    health_.probe_started();
    health_.probe_passed(now_);
  }

  // Fails the link, and lets time pass until it is due for a retry.
  Clock::duration back_off(Seconds silence = {}) {
    const Clock::time_point start = now_;
    for (health_.failed(now_, silence); !health_.retry_is_due(now_);) now_ += 1s;
    return now_ - start;
  }

  stream::LinkHealth health_;
  Clock::time_point now_;
};

TEST_F(LinkHealthTest, ReadsWaitForAFirstProbeButNotForARetry) {
  EXPECT_TRUE(health_.is_choice());
  health_.probe_started();
  EXPECT_TRUE(health_.is_choice() && !health_.is_up());
  back_off();
  health_.probe_started();
  EXPECT_FALSE(health_.is_choice() || health_.was_up() || health_.retry_is_due(now_));
  health_.probe_passed(now_);
  EXPECT_TRUE(health_.is_choice() && health_.is_up() && health_.was_up());
}

TEST_F(LinkHealthTest, TheBackOffDoublesUpToALimit) {
  for (const auto expected : {1s, 2s, 4s, 8s, 16s, 32s, 64s, 128s, 256s, 512s, 600s, 600s}) {
    come_up();
    EXPECT_EQ(back_off(), expected);
  }
}

TEST_F(LinkHealthTest, AStallCostsAtMostATenthOfTheTime) {
  come_up();
  EXPECT_EQ(back_off(/*silence=*/9s), 90s);
}

TEST_F(LinkHealthTest, ALongGoodSpellIsAFreshStart) {
  come_up();
  back_off(/*silence=*/9s);
  come_up();
  now_ += 1h;
  EXPECT_EQ(back_off(), 1s);
}

TEST_F(LinkHealthTest, LateNewsChangesNothing) {
  health_.probe_started();
  health_.failed(now_);
  health_.probe_passed(now_);
  health_.failed(now_, /*silence=*/20s);
  EXPECT_FALSE(health_.is_choice());
  EXPECT_TRUE(health_.retry_is_due(now_ + 1s));
}

TEST_F(LinkHealthTest, ALinkThatIsRuledOutIsNeverTriedAgain) {
  come_up();
  health_.failed(now_);
  health_.ruled_out();
  EXPECT_FALSE(health_.retry_is_due(now_ + 1000h));
}

}  // namespace
}  // namespace sluice::test
