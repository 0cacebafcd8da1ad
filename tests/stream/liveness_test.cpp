#include "stream/transport/liveness.hpp"

#include <optional>

#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using control::Beacon;
using control::Endpoint;
using control::Lookout;

TEST(Beacon, IsSeenOutOnlyOnceItIsGone) {
  std::optional<Beacon> beacon(std::in_place, "lo");
  const std::vector<Endpoint> endpoints = beacon->endpoints();
  const Lookout lookout(endpoints);
  EXPECT_FALSE(lookout.is_blind());
  EXPECT_FALSE(lookout.sees_out(endpoints));
  beacon.reset();
  EXPECT_TRUE(lookout.sees_out(endpoints));
}

TEST(Beacon, ThatNeverAnsweredIsNotTakenForOut) {
  const std::vector<Endpoint> refusing = Beacon("lo").endpoints();
  const Lookout lookout(refusing);
  EXPECT_TRUE(lookout.is_blind());
  EXPECT_FALSE(lookout.sees_out(refusing));
}

}  // namespace
}  // namespace sluice::test
