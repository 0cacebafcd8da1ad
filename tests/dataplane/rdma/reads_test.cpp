// How reads are cut, posted and ended. On the stand-in, which fails a test that breaks a rule.
#include <poll.h>

#include "tests/dataplane/rdma/stand_in.hpp"
#include "tests/dataplane/rdma/support.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

void set_fate(StandIn& stand_in, Fate fate) {
  stand_in.decide_fates(
      [fate](const PostedRead& read) { return read.of_own_memory ? Fate::delivered : fate; });
}

CheckedRead& read_to_the_end(Pair& pair) {
  CheckedRead& transfer = pair.reader.start(pair.peer, pair.region.key, all_of(pair.region));
  pair.reader.await_completions();
  return transfer;
}

class Posing : public testing::TestWithParam<const char*> {
 protected:
  StandIn stand_in_{{pose_as(GetParam())}};
};

TEST_P(Posing, PassesTheConformanceSuite) {
  const TestSubject subject = rdma_plane();
  for (const conformance::Check& check : conformance::checks()) {
    const conformance::CheckResult result = run(check, subject);
    EXPECT_NE(result.verdict, conformance::Verdict::failed) << check.name << ": " << result.detail;
  }
}

// The stand-in goes on writing for a lost read until its endpoint closes.
TEST_P(Posing, LostCompletionEndsInAnErrorAndFreesTheDestination) {
  Pair pair(rdma_plane({.peer_timeout = 200ms}), 100 * KiB);
  set_fate(stand_in_, Fate::lost);
  CheckedRead& lost = read_to_the_end(pair);
  EXPECT_TRUE(failed_with(lost.failure, SLUICE_PEER_LOST, {GetParam(), "completed for 200 ms"}));
  lost.blank();
  set_fate(stand_in_, Fate::delivered);
  pair.reader.fetch(pair.reader.connect(pair.writer.address()), pair.region, all_of(pair.region));
  EXPECT_TRUE(lost.is_blank());
}

INSTANTIATE_TEST_SUITE_P(, Posing,
                         testing::Values("verbs;ofi_rxm", "ofi_rxd;verbs", "cxi", "efa", "gni",
                                         "opx", "psm2"),
                         as_identifier);

TEST(Reads, KeepEveryModeAtOnce) {
  Device device = pose_as("efa");
  device.mr_mode |= FI_MR_ENDPOINT;
  device.mode = FI_CONTEXT2;
  StandIn stand_in({device});
  Pair pair(rdma_plane(), 3 * MiB);
  pair.fetch({{1, 10}, {5, 2 * MiB}, {MiB, 9000}});
  set_fate(stand_in, Fate::lost);
  const auto pending = pair.reader.start_some(pair.peer, pair.region, 2);
  pair.reader.abandon(pair.peer);
  EXPECT_TRUE(failed_with(pending.at(1)->failure, SLUICE_CANCELED, {}));
}

TEST(Reads, AreSplitAtTheSmallerLimitOfTheTwoSides) {
  for (const bool writers_is_smaller : {true, false}) {
    Device small = pose_as("cxi");
    small.longest_read = 1500;
    StandIn stand_in({writers_is_smaller ? small : pose_as("cxi")});
    conformance::PlaneWriter writer(rdma_plane());
    const conformance::TestRegion& region = writer.expose(4000);
    stand_in.offer({writers_is_smaller ? pose_as("cxi") : small});
    std::vector<std::size_t> lengths;
    stand_in.decide_fates([&](const PostedRead& read) {
      if (!read.of_own_memory) lengths.push_back(read.length);
      return Fate::delivered;
    });
    conformance::PlaneReader reader(rdma_plane());
    reader.fetch(reader.connect(writer.address()), region, all_of(region));
    EXPECT_EQ(lengths, (std::vector<std::size_t>{1500, 1500, 1000}));
  }
}

TEST(Reads, AreFewAtATimeOverUdp) {
  Device device = pose_as("udp;ofi_rxd", "lo");
  device.queue = 1024;
  const StandIn stand_in({device});
  Pair pair(rdma_plane({.fabric_provider = "udp"}), 8 * MiB);
  pair.fetch_all();
  EXPECT_EQ(stand_in.tally().most_reads_in_flight, 4U);
}

TEST(Reads, ArePipelinedAndRegisterNothing) {
  const StandIn stand_in({pose_as("verbs;ofi_rxm")});
  Pair pair(rdma_plane(), 8 * MiB);
  const Tally before = stand_in.tally();
  pair.fetch_all();
  pair.fetch({{0, 8}, {100, 8 * KiB}, {MiB, 16 * KiB}});
  EXPECT_GE(stand_in.tally().most_reads_in_flight, 4U);
  EXPECT_EQ(stand_in.tally().registrations, before.registrations);
}

// cxi would remember the array's pages by their address, and efa might write after a failure.
TEST(Reads, LandInPlaceOnlyWhereTheHostKeepsTheMemoryAndTheProviderCanBeTrusted) {
  for (const auto& [provider, trusted] :
       {std::pair("verbs;ofi_rxm", true), std::pair("cxi", false), std::pair("efa", false)}) {
    const StandIn stand_in({pose_as(provider)});
    Pair pair(rdma_plane(), MiB);
    for (const bool is_kept : {false, true}) {
      CheckedRead& read = pair.reader.prepare(pair.region.key, all_of(pair.region));
      const auto kept =
          is_kept ? pair.reader.plane().register_destination(read.buffers.at(0)) : nullptr;
      const std::size_t first = stand_in.tally().destinations.size();
      ASSERT_TRUE(pair.reader.offer(pair.peer));
      pair.reader.await_completions();
      read.verify(pair.region.bytes);
      EXPECT_EQ(stand_in.tally().destinations.at(first) == read.segments[0].destination,
                is_kept && trusted)
          << provider;
    }
  }
}

TEST(Reads, WithAStaleKeyFailAtANewWriterOfTheSameAddress) {
  StandIn stand_in({pose_as("cxi")});
  std::optional<conformance::PlaneWriter> writer(rdma_plane());
  const conformance::Bytes address = writer->address();
  const conformance::Bytes key = writer->expose(KiB).key;
  writer.reset();
  stand_in.offer({pose_as("cxi")});
  writer.emplace(rdma_plane());
  writer->expose(KiB);
  ASSERT_EQ(writer->address(), address);
  conformance::PlaneReader reader(rdma_plane());
  const CheckedRead& stale = reader.start(reader.connect(address), key, {{0, KiB}});
  reader.await_completions();
  EXPECT_TRUE(failed_with(stale.failure, SLUICE_PEER_LOST, {"fi_read"}));
}

TEST(Reads, FitAQueueThatManyWritersShare) {
  Device device = pose_as("opx");
  device.queue = 4;
  const StandIn stand_in({device});
  conformance::PlaneReader reader(rdma_plane());
  std::deque<conformance::PlaneWriter> writers;
  std::vector<std::pair<CheckedRead*, const conformance::TestRegion*>> transfers;
  for (int i = 0; i < 6; ++i) {
    const conformance::TestRegion& region = writers.emplace_back(rdma_plane()).expose(3 * MiB);
    transfers.emplace_back(
        &reader.start(reader.connect(writers.back().address()), region.key, all_of(region)),
        &region);
  }
  reader.await_completions();
  for (const auto& [transfer, region] : transfers) transfer->verify(region->bytes);
}

TEST(Reads, GoThroughThePoolWhenLockedMemoryRunsOut) {
  Device device = pose_as("verbs;ofi_rxm");
  device.lockable_bytes = 11 * MiB;
  const StandIn stand_in({device});
  Pair pair(rdma_plane(), 2 * MiB);
  CheckedRead& read = pair.reader.prepare(pair.region.key, all_of(pair.region));
  const auto kept = pair.reader.plane().register_destination(read.buffers.at(0));
  ASSERT_TRUE(pair.reader.offer(pair.peer));
  pair.reader.await_completions();
  read.verify(pair.region.bytes);
  EXPECT_NE(stand_in.tally().destinations.back(), read.segments[0].destination);
}

TEST(Reads, ShortKeysComeRoundWithoutClashing) {
  Device device = pose_as("psm2");
  device.key_size = 1;
  const StandIn stand_in({device});
  Pair pair(rdma_plane(), KiB);
  for (int i = 0; i < 300; ++i) pair.writer.retire(pair.writer.expose(KiB));
  pair.fetch_all();
}

TEST(Reads, UnderWayKeepTheirSourceRegisteredOnOpx) {
  StandIn stand_in({pose_as("opx")});
  Pair pair(rdma_plane(), KiB);
  pair.fetch_all();
  set_fate(stand_in, Fate::lost);
  pair.reader.start_some(pair.peer, pair.region, 1);
  pair.writer.retire(pair.region);
  EXPECT_EQ(stand_in.tally().open_registrations, 1U);
  pair.reader.abandon(pair.peer);
}

TEST(Reads, TakeEagainAsBackPressureUntilADeadline) {
  StandIn stand_in({pose_as("verbs;ofi_rxm")});
  Pair pair(rdma_plane({.peer_timeout = 500ms}), 4 * MiB);
  stand_in.decide_fates([calls = 0](const PostedRead&) mutable {
    return ++calls % 5 == 0 ? Fate::delivered : Fate::refused;
  });
  pair.fetch_all();
  set_fate(stand_in, Fate::refused);
  EXPECT_TRUE(
      failed_with(read_to_the_end(pair).failure, SLUICE_PEER_LOST, {"accepted for 500 ms"}));
}

TEST(Reads, DoNotTimeOutWhileTheHostIsAway) {
  const StandIn stand_in({pose_as("efa")});
  Pair pair(rdma_plane({.peer_timeout = 600ms}), 40 * MiB);
  pair.fetch({{0, 8}});
  const CheckedRead& transfer = pair.reader.start(pair.peer, pair.region.key, all_of(pair.region));
  std::this_thread::sleep_for(700ms);
  pair.reader.await_completions();
  transfer.verify(pair.region.bytes);
}

TEST(Reads, ReportAnErrorWithOrWithoutItsContext) {
  for (const Fate fate : {Fate::failed, Fate::failed_unnamed}) {
    StandIn stand_in({pose_as("psm2")});
    Pair pair(rdma_plane(), 3 * MiB);
    set_fate(stand_in, fate);
    const auto words = {std::string_view("fi_read: Input/output error (the stand-in's own words)")};
    EXPECT_TRUE(failed_with(read_to_the_end(pair).failure, SLUICE_PEER_LOST, words));
    set_fate(stand_in, Fate::delivered);
    EXPECT_TRUE(failed_with(read_to_the_end(pair).failure, SLUICE_PEER_LOST, words)) << "it sticks";
  }
}

TEST(Reads, OfAHealthyWriterSurviveAnothersFailure) {
  StandIn stand_in({pose_as("verbs;ofi_rxm"), pose_as("verbs;ofi_rxm", "bad0")});
  conformance::PlaneWriter bad(rdma_plane({.data_interface = "bad0"}));
  const conformance::TestRegion& unreachable = bad.expose(KiB);
  Pair pair(rdma_plane(), 40 * MiB);
  pair.fetch({{0, 8}});
  stand_in.decide_fates([](const PostedRead& read) {
    return read.target_domain == "bad0" ? Fate::failed : Fate::delivered;
  });
  const CheckedRead& doomed =
      pair.reader.start(pair.reader.connect(bad.address()), unreachable.key, all_of(unreachable));
  read_to_the_end(pair).verify(pair.region.bytes);
  EXPECT_TRUE(failed_with(doomed.failure, SLUICE_PEER_LOST, {"fi_read"}));
}

TEST(Reads, RingOnlyAWriterThatCannotOtherwiseTell) {
  for (const auto& [provider, rings] : {std::pair("opx", true), std::pair("gni", false)}) {
    const StandIn stand_in({pose_as(provider)});
    Pair pair(rdma_plane(), KiB);
    for (int i = 0; i < 3; ++i) pair.fetch_all();
    EXPECT_EQ(stand_in.tally().messages > 0, rings) << provider;
  }
}

TEST(Reads, RingNoEfaWriterWhoseNicServesThem) {
  for (const bool nic_serves : {true, false}) {
    Device device = pose_as("efa");
    device.nic_serves_reads = nic_serves;
    StandIn stand_in({device});
    stand_in.pose_as_version(1, 22);
    Pair pair(rdma_plane(), KiB);
    for (int i = 0; i < 3; ++i) pair.fetch_all();
    EXPECT_EQ(stand_in.tally().messages == 0, nic_serves);
  }
}

// How often a host would have to poll before it could sleep.
int polls_before_sleep(host::Plane& plane) {
  std::array<sluice_completion, 1> room{};
  int polls = 0;
  for (; polls < 100'000; ++polls) {
    plane.poll(room);
    const std::optional<sluice_wait> wait = plane.prepare_wait();
    pollfd descriptor{wait ? wait->fd : -1, POLLIN};
    if (wait && wait->longest_sleep_us != 0 && poll(&descriptor, 1, 0) == 0) break;
  }
  return polls;
}

TEST(Idling, SleepsThoughADescriptorIsAlwaysReadable) {
  Device unforeseen = pose_as("verbs;ofi_rxm");
  unforeseen.descriptor_is_stuck = true;
  for (const auto& [device, most_polls] :
       {std::pair(pose_as("cxi"), 1), std::pair(unforeseen, 11'000)}) {
    const StandIn stand_in({device});
    Pair pair(rdma_plane(), KiB);
    pair.fetch_all();
    EXPECT_LE(pair.writer.with_plane(polls_before_sleep), most_polls) << device.provider;
    EXPECT_LE(polls_before_sleep(pair.reader.plane()), most_polls) << device.provider;
  }
}

TEST(Reads, AreRefusedForEveryCutOrPaddedAddress) {
  const StandIn stand_in({pose_as("gni")});
  Pair pair(rdma_plane(), KiB);
  for (std::size_t size = 0; size < pair.writer.address().size() + 3; ++size) {
    if (size == pair.writer.address().size()) continue;
    conformance::Bytes address = pair.writer.address();
    address.resize(size);
    EXPECT_TRUE(failed_with(conformance::failure_of([&] { pair.reader.connect(address); }),
                            SLUICE_INVALID, {"address"}));
  }
}

}  // namespace
}  // namespace sluice::test
