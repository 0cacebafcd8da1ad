#include "control/collective/rank_health.hpp"

#include <gtest/gtest.h>

#include <set>

namespace sluice::control {
namespace {

constexpr Seconds timeout{30};

IpAddress address(int first, int network, std::uint32_t host) {
  return {.bytes = {std::byte(first), std::byte(network), std::byte(host >> 8), std::byte(host)}};
}

// Each rank has a host of its own, on networks 1 and 2. Beats take no time.
class SimulatedRanks {
 public:
  explicit SimulatedRanks(std::uint32_t count) {
    std::vector<Bytes> entries;
    for (std::uint32_t rank = 0; rank < count; ++rank) {
      const std::array own{address(127, 0, 1), address(172, 17, 1), address(10, 1, rank),
                           address(10, 2, rank)};
      entries.push_back(directory_entry(HostName::of("node" + std::to_string(rank)), own, 7));
    }
    const std::vector<ByteView> views(entries.begin(), entries.end());
    Bytes directory;
    append_directory(directory, views);
    for (std::uint32_t rank = 0; rank < count; ++rank)
      ranks.emplace_back(rank, neighbours_in(directory, rank, count), timeout);
  }

  void carry(const Neighbour& to, const Beat& beat) {
    const IpAddress& way = to.addresses.at(beat.sent_to);
    ASSERT_EQ(way, address(10, int(way.bytes[1]), to.rank));
    ++sent;
    if (!stopped.contains(to.rank) && passes(beat, int(way.bytes[1])))
      ranks[to.rank].heard(beat, now);
  }

  void run(Seconds time) {
    for (const Seconds end = now + time; now < end; now += ranks[0].tick())
      for (std::uint32_t rank = 0; rank < ranks.size(); ++rank)
        if (!stopped.contains(rank))
          ranks[rank].advance(now, [this](const auto& to, const auto& beat) { carry(to, beat); });
  }

  // What the running ranks believe.
  [[nodiscard]] std::set<std::string> verdicts() const {
    std::set<std::string> all;
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank)
      if (!stopped.contains(rank)) all.emplace(ranks[rank].absence().host.text());
    return all;
  }
  [[nodiscard]] bool all_is_well() const { return verdicts() == std::set<std::string>{""}; }

  std::vector<RankHealth> ranks;
  std::set<std::uint32_t> stopped;
  std::function<bool(const Beat&, int network)> passes = [](const Beat&, int) { return true; };
  Seconds now{};
  std::size_t sent = 0;
};

TEST(RankHealth, EveryRankLearnsWhichOneIsSilent) {
  for (const std::uint32_t victim : {0U, 2U, 99U}) {
    SimulatedRanks job(100);
    job.run(Seconds(0.1));
    job.stopped = {victim};
    job.run(timeout - Seconds(1));
    EXPECT_TRUE(job.all_is_well());
    job.run(Seconds(2));
    EXPECT_EQ(job.verdicts(), std::set{"node" + std::to_string(victim)});
    EXPECT_TRUE(job.ranks[50].absence_is_old());
  }
}

TEST(RankHealth, AHealthyRankSendsOneBeatASecondToEachNeighbour) {
  SimulatedRanks job(100);
  job.run(Seconds(5));
  job.sent = 0;
  job.run(Seconds(60));
  EXPECT_LE(job.sent, 2 * 99 * 60);
  EXPECT_TRUE(job.all_is_well());
  EXPECT_FALSE(job.ranks[0].gap());
}

TEST(RankHealth, AShortOutageAndTheLossOfOneNetworkAreNoDeath) {
  SimulatedRanks job(10);
  job.run(Seconds(5));
  job.passes = [](const Beat&, int) { return false; };
  job.run(timeout - Seconds(1.5));
  for (const int working : {1, 2, 1}) {
    job.passes = [=](const Beat&, int network) { return network == working; };
    job.run(2 * timeout);
  }
  job.passes = [](const Beat& beat, int network) { return network == 2 || beat.from < beat.to; };
  job.run(2 * timeout);
  EXPECT_TRUE(job.all_is_well());
}

TEST(RankHealth, RanksThatNeverHeardEachOtherAreNotJudgedAndRank0KnowsOfThem) {
  for (const bool inbound : {true, false}) {
    SimulatedRanks job(100);
    job.passes = [=](const Beat& beat, int) { return (inbound ? beat.to : beat.from) != 90; };
    job.run(2 * timeout);
    EXPECT_TRUE(job.all_is_well());
    const Gap gap = job.ranks[0].gap();
    EXPECT_EQ(inbound ? gap.listener : gap.speaker, 90);
  }
}

TEST(RankHealth, ARankThatStillMakesCallsIsNotJudgedByItsLostBeats) {
  SimulatedRanks job(10);
  job.run(Seconds(5));
  job.passes = [](const Beat&, int) { return false; };
  for (std::uint64_t exchange = 1; exchange <= 4; ++exchange) {
    for (RankHealth& rank : job.ranks) {
      rank.entered_exchange(exchange, Call::end_step);
      rank.finished_exchange();
    }
    job.run(timeout / 3);
  }
  job.run(2 * timeout);
  EXPECT_TRUE(job.all_is_well());
  EXPECT_TRUE(job.ranks[0].gap());

  job.passes = [](const Beat&, int) { return true; };
  job.run(Seconds(5));
  job.stopped = {7};
  job.run(timeout + Seconds(1));
  EXPECT_EQ(job.verdicts(), std::set<std::string>{"node7"});
}

TEST(RankHealth, AnOldBeatIsNoSignOfLife) {
  SimulatedRanks job(2);
  Beat last;
  job.passes = [&](const Beat& beat, int) { return beat.from == 0 || (last = beat, true); };
  job.run(Seconds(5));
  job.stopped = {1};
  for (int second = 0; second < 32; ++second) {
    job.ranks[0].heard(last, job.now);
    job.run(Seconds(1));
  }
  EXPECT_EQ(job.verdicts(), std::set<std::string>{"node1"});
}

TEST(RankHealth, ARankThatLeavesIsNotTakenForDead) {
  SimulatedRanks job(30);
  job.run(Seconds(5));
  job.ranks[1].leave(8, HostName::of("node1"),
                     [&](const auto& to, const auto& beat) { job.carry(to, beat); });
  job.stopped = {1};
  job.run(Seconds(1));
  EXPECT_EQ(job.verdicts(), std::set<std::string>{"node1"});
  EXPECT_FALSE(job.ranks[29].absence_is_old());
  job.run(timeout);
  EXPECT_TRUE(job.ranks[29].absence_is_old());
  EXPECT_EQ(job.ranks[0].absence().kind, Absence::left);
  EXPECT_EQ(job.ranks[29].absence().exchanges, 8);
}

TEST(RankHealth, Rank0KnowsWhoKeepsWhomWaiting) {
  SimulatedRanks job(100);
  for (RankHealth& rank : job.ranks) rank.entered_exchange(4, Call::begin_step);
  job.ranks[60].entered_exchange(5, Call::end_step);
  job.run(Seconds(5));
  EXPECT_EQ(job.ranks[0].fastest().rank, 60);
  EXPECT_EQ(job.ranks[0].fastest().call, Call::end_step);
  for (RankHealth& rank : job.ranks)
    if (&rank != &job.ranks[77]) rank.entered_exchange(5, Call::end_step);
  job.run(Seconds(5));
  EXPECT_EQ(job.ranks[0].slowest().rank, 77);
}

TEST(SignedBeat, HoldsOnlyUnchangedAndUnderItsOwnKey) {
  SignedBeat datagram = SignedBeat::of({.from = 1}, {1});
  EXPECT_TRUE(datagram.is_genuine({1}));
  EXPECT_FALSE(datagram.is_genuine({2}));
  datagram.beat.gap.speaker = 1;
  EXPECT_FALSE(datagram.is_genuine({1}));
}

}  // namespace
}  // namespace sluice::control
