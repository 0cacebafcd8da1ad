#include "stream/transport/liveness.hpp"

#include <optional>

#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using control::TcpEndpoint;
using stream::LivenessPort;
using stream::LivenessProbe;

TEST(LivenessPort, ShowsADeathOnlyOnceItIsGone) {
  std::optional<LivenessPort> liveness_port(std::in_place, "lo");
  const std::vector<TcpEndpoint> endpoints = liveness_port->endpoints();
  const LivenessProbe probe(endpoints);
  EXPECT_FALSE(probe.is_unusable());
  EXPECT_EQ(probe.knock(endpoints), stream::Liveness::alive);
  liveness_port.reset();
  EXPECT_EQ(probe.knock(endpoints), stream::Liveness::dead);
}

TEST(LivenessPort, ThatNeverAnsweredProvesNothing) {
  const std::vector<TcpEndpoint> refusing = LivenessPort("lo").endpoints();
  const LivenessProbe probe(refusing);
  EXPECT_TRUE(probe.is_unusable());
  EXPECT_EQ(probe.knock(refusing), stream::Liveness::unknown);
}

}  // namespace
}  // namespace sluice::test
