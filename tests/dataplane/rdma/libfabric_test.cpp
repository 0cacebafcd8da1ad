// What only the real library can show, on its software providers.
#include <csignal>

#include "tests/dataplane/rdma/support.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

extern "C" void applications_handler(int /*signal*/) {}

TEST(Libfabric, LeavesTheApplicationsSignalHandlers) {
  const auto signals = {SIGINT, SIGILL, SIGABRT, SIGBUS, SIGSEGV, SIGTERM};
  for (const int signal : signals) ASSERT_NE(std::signal(signal, applications_handler), SIG_ERR);
  Pair(rdma_plane({.fabric_provider = "shm"}), KiB).fetch_all();
  for (const int signal : signals)
    EXPECT_EQ(std::signal(signal, SIG_DFL), applications_handler) << signal;
}

TEST(Libfabric, SurveyGivesSoftwareProvidersAReason) {
  const TestSubject subject = rdma_plane();
  const std::vector<Finding> findings = host::survey(subject.plugin, subject.config);
  EXPECT_TRUE(mentions(said_of(findings, "tcp;ofi_rxm"), {"only when FabricProvider names it"}));
  EXPECT_TRUE(mentions(said_of(findings, "locked memory"), {"ulimit -l"}));
}

TEST(Libfabric, ReaderFollowsTheWritersAddressAndLayers) {
  conformance::PlaneWriter writer(rdma_plane({.fabric_provider = "ofi_rxd;udp"}));
  const conformance::TestRegion& region = writer.expose(KiB);
  conformance::PlaneReader reader(rdma_plane({.data_interface = "lo", .fabric_provider = "udp"}));
  const conformance::PeerHandle& peer = reader.connect(writer.address());
  reader.fetch(peer, region, all_of(region));
  const Finding route = reader.plane().describe(peer.get()).at(0);
  EXPECT_EQ(route.subject, "udp;ofi_rxd on lo");
  EXPECT_TRUE(mentions(route.detail, {"fi_sockaddr_in://127.0.0.1:"}));
}

class Software : public testing::TestWithParam<const char*> {};

// A count, not a time: a wake-up costs 40 us at worst, so this many take 1% of a core.
TEST_P(Software, IdleWriterWakesSeldom) {
  Pair pair(rdma_plane({.fabric_provider = GetParam()}), MiB);
  pair.fetch_all();
  const int wakes = pair.writer.with_plane([](host::Plane& plane) {
    const auto idle_for = [&](std::chrono::milliseconds time) {
      int polls = 0;
      for (const auto end = conformance::Clock::now() + time; conformance::Clock::now() < end;
           ++polls) {
        plane.poll({});
        if (const auto wait = plane.prepare_wait()) conformance::sleep_on(*wait, time);
      }
      return polls;
    };
    idle_for(100ms);  // It stays attentive for a moment after a read.
    return idle_for(200ms);
  });
  EXPECT_LE(wakes, 50);
}

TEST_P(Software, WriterThatHasLeftEndsInAnError) {
  Pair pair(rdma_plane({.peer_timeout = 1s, .fabric_provider = GetParam()}), MiB);
  pair.writer.close();
  const CheckedRead& transfer = pair.reader.start(pair.peer, pair.region.key, all_of(pair.region));
  pair.reader.await_completions();
  ASSERT_TRUE(transfer.failure);
  EXPECT_TRUE(mentions(transfer.failure->what(), {GetParam()}));
}

// Closing an endpoint in the middle of an answer crashes the tcp and net providers of 1.17.
TEST_P(Software, ReaderGivesUpOnAWriterFrozenInMidAnswer) {
  Pair pair(rdma_plane({.fabric_provider = GetParam()}), 16 * MiB);
  for (int round = 0; round < 3; ++round) {
    conformance::PeerHandle& peer =
        round == 0 ? pair.peer : pair.reader.connect(pair.writer.address());
    pair.reader.fetch(peer, pair.region, {{0, 8}});
    pair.writer.freeze();
    const CheckedRead& transfer = pair.reader.start(peer, pair.region.key, all_of(pair.region));
    const auto* arrived = static_cast<const std::byte*>(transfer.segments[0].destination);
    pair.reader.await(
        [&] {
          pair.writer.with_plane([](host::Plane& plane) { plane.poll({}); });
          return std::equal(arrived, arrived + 8, pair.region.bytes.begin());
        },
        "the first bytes");
    peer.reset();
    pair.reader.await_completions();
    pair.writer.thaw();
  }
  pair.reader.fetch(pair.reader.connect(pair.writer.address()), pair.region, all_of(pair.region));
}

INSTANTIATE_TEST_SUITE_P(, Software,
                         testing::Values("tcp;ofi_rxm", "net", "sockets", "shm", "udp;ofi_rxd"),
                         as_identifier);

}  // namespace
}  // namespace sluice::test
