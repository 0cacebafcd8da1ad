// The read scheduler, against planes in this process and a clock that the test turns.
#include "stream/transfer/transfer_engine.hpp"

#include "base/random.hpp"
#include "tests/stream/scripted_plane.hpp"
#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

class TransferEngineTest : public testing::Test {
 protected:
  using Ticket = stream::TransferEngine::Ticket;
  static constexpr int ranks = 40;

  TransferEngineTest() {
    log_.set_verbosity(Log::error);
    fill_random(source_);
    for (PlaneScript* script : {&fast_, &slow_})
      script->regions = {{"nonce", ByteView(source_).first(16)}, {"data", source_}};
    std::vector<stream::ConfiguredPlane> planes;
    planes.push_back(ScriptedPlane::configure("fast", fast_));
    planes.push_back(ScriptedPlane::configure("slow", slow_));
    router_.emplace(std::move(planes), settings_, stream::PlaneIdentity{}, roster(), log_);
    engine_.emplace(*router_, 30s, log_);
  }

  stream::RemoteRegionPtr region_of(int rank) {
    wire::Builder builder;
    const auto region = wire::CreateRegion(builder, rank, 1, source_.size(), keys(builder, "data"));
    return std::make_shared<stream::RemoteRegion>(
        catalog_.make(wire::RecordKind::region, wire::finish(builder, region)));
  }

  Ticket submit(Bytes& out, int rank = 0) {
    engine_->add(region_of(rank), {0, out.data(), out.size(), {}});
    return engine_->submit();
  }

  void turn(Clock::duration time) {
    for (const auto end = now_ + time; now_ < end;) engine_->progress(now_ += 10ms);
  }

  // Returns how long it took.
  Clock::duration finish(Ticket ticket) {
    const Clock::time_point start = now_;
    while (!engine_->is_done(ticket) && now_ - start < 100s) turn(10ms);
    EXPECT_TRUE(engine_->is_done(ticket));
    return now_ - start;
  }

  Clock::duration fetch(int rank = 0) {
    Bytes out(KiB);
    const Clock::duration time = finish(submit(out, rank));
    EXPECT_TRUE(is_right(out));
    return time;
  }

  [[nodiscard]] bool is_right(const Bytes& out) const {
    return same_bytes(out, ByteView(source_).first(out.size()));
  }
  [[nodiscard]] std::string plane_in_use() const { return router_->routes().front().plane; }

  PlaneScript fast_;
  PlaneScript slow_;
  Bytes source_ = Bytes(40 * MiB);
  Log log_{"test"};
  stream::Settings settings_;
  control::Catalog catalog_;
  std::optional<stream::Router> router_;
  std::optional<stream::TransferEngine> engine_;
  Clock::time_point now_ = Clock::now();

 private:
  static wire::Offset<wire::Vector<wire::Offset<wire::Access>>> keys(wire::Builder& builder,
                                                                     std::string_view key) {
    std::vector<wire::Offset<wire::Access>> planes;
    for (const char* name : {"fast", "slow"})
      planes.push_back(wire::CreateAccess(builder, builder.CreateString(name), {},
                                          wire::add_bytes(builder, std::as_bytes(std::span(key)))));
    return builder.CreateVector(planes);
  }

  control::RecordPtr roster() {
    wire::Builder builder;
    const auto rank = wire::CreateRank(builder, builder.CreateString("host"),
                                       wire::add_bytes(builder, ByteView(source_).first(16)),
                                       keys(builder, "nonce"), builder.CreateVectorOfStrings({}));
    const auto record = catalog_.make(wire::RecordKind::rank, wire::finish(builder, rank));
    return catalog_.make(wire::RecordKind::roster, {}, {ranks, record});
  }
};

TEST_F(TransferEngineTest, TicketsFinishEachByThemselves) {
  Bytes large(source_.size());
  Bytes small(KiB);
  const Ticket first = submit(large);
  const Ticket second = submit(small, 1);
  EXPECT_EQ(fast_.connects, 0) << "nothing moves before progress";
  finish(second);
  EXPECT_TRUE(is_right(small));
  EXPECT_FALSE(engine_->is_done(first));
  finish(first);
  EXPECT_TRUE(is_right(large));
  EXPECT_EQ(slow_.connects, 0);
}

TEST_F(TransferEngineTest, WhatIsAwaitedGoesFirst) {
  Bytes large(source_.size());
  Bytes small(KiB);
  submit(large);
  const Ticket ahead = submit(large);
  turn(20ms);
  engine_->wait(submit(small), [] {});
  EXPECT_TRUE(is_right(small));
  EXPECT_FALSE(engine_->is_done(ahead));
  finish(ahead);
}

TEST_F(TransferEngineTest, ManyRanksGetThroughANarrowQueue) {
  fast_.depth = 3;
  std::vector<Bytes> outs(ranks, Bytes(KiB));
  for (int rank = 0; rank < ranks; ++rank)
    engine_->add(region_of(rank), {0, outs[rank].data(), KiB, {}});
  finish(engine_->submit());
  for (const Bytes& out : outs) EXPECT_TRUE(is_right(out));
  EXPECT_EQ(fast_.forgotten.size(), ranks);
}

TEST_F(TransferEngineTest, ManyRanksTakeTurnsOnFewDescriptors) {
  for (const std::size_t descriptors : {5, 1}) {
    fast_.descriptors = descriptors;
    std::vector<Bytes> outs(ranks, Bytes(KiB));
    for (int rank = 0; rank < ranks; ++rank)
      engine_->add(region_of(rank), {0, outs[rank].data(), KiB, {}});
    finish(engine_->submit());
    for (const Bytes& out : outs) EXPECT_TRUE(is_right(out));
  }
  EXPECT_EQ(slow_.connects, 0);
}

TEST_F(TransferEngineTest, TheLastLinkIsDialledAgainThroughAnOutage) {
  slow_.outcome = SLUICE_UNAVAILABLE;
  Bytes out(source_.size());
  const Ticket ticket = submit(out);
  while (fast_.bytes < out.size() / 2) turn(10ms);
  fast_.outcome = SLUICE_PEER_LOST;
  turn(25s);
  EXPECT_FALSE(engine_->is_done(ticket));
  fast_.outcome = SLUICE_OK;
  EXPECT_LT(finish(ticket), 1s);
  EXPECT_TRUE(is_right(out));
  EXPECT_LT(fast_.bytes, out.size() + KiB) << "it goes on from where it stopped";
}

TEST_F(TransferEngineTest, AFailedLinkIsLeftAndLaterTakenAgain) {
  fetch();
  fast_.outcome = SLUICE_PEER_LOST;
  fetch();
  EXPECT_EQ(plane_in_use(), "slow");
  fast_.outcome = SLUICE_OK;
  fetch();
  EXPECT_EQ(fast_.connects, 1) << "it backs off first";
  turn(1s);
  fetch();
  fetch();
  EXPECT_EQ(plane_in_use(), "fast");
}

TEST_F(TransferEngineTest, ARetryThatStallsHoldsUpNothing) {
  fast_.outcome = SLUICE_FAILED;
  fetch();
  fast_.stalls = true;
  turn(2s);
  EXPECT_LT(fetch() + fetch() + fetch(), 1s);
  EXPECT_EQ(fast_.connects, 2);
  turn(31s);
  EXPECT_EQ(fast_.pending, 0);
}

TEST_F(TransferEngineTest, AWrongSecretIsNotTriedAgain) {
  fast_.outcome = SLUICE_DENIED;
  fetch();
  turn(10s);
  fetch();
  EXPECT_EQ(fast_.connects, 1);
}

TEST_F(TransferEngineTest, AnotherWritersBytesAreNotBelieved) {
  fast_.regions["nonce"] = fast_.regions["data"] = ByteView(source_).subspan(1);
  fetch();
  EXPECT_EQ(plane_in_use(), "slow");
}

TEST_F(TransferEngineTest, ASilentPlaneCostsItsShareOnlyOnce) {
  fast_.stalls = true;
  EXPECT_THAT(fetch(0), testing::AllOf(testing::Gt(14s), testing::Lt(15s)));
  EXPECT_LT(fetch(1), 2s);
}

TEST_F(TransferEngineTest, ItsOwnSuspensionIsNoSilence) {
  fast_.stalls = true;
  Bytes out(KiB);
  const Ticket ticket = submit(out);
  turn(1s);
  now_ += 1h;
  turn(1s);
  fast_.stalls = false;
  finish(ticket);
  EXPECT_EQ(plane_in_use(), "fast");
}

TEST_F(TransferEngineTest, APlaneThatKeepsItsReadsIsClosed) {
  fetch();
  fast_.stalls = fast_.ignores_disconnects = true;
  fetch();
  EXPECT_TRUE(fast_.is_closed);
}

TEST_F(TransferEngineTest, CancellingKeepsTheLink) {
  fetch();
  fast_.stalls = true;
  Bytes out(source_.size());
  const Ticket ticket = submit(out);
  turn(10ms);
  engine_->cancel(ticket);
  turn(1s);
  EXPECT_FALSE(engine_->is_done(ticket)) << "reads still have the buffer";
  fast_.stalls = false;
  finish(ticket);
  EXPECT_LT(fast_.bytes, out.size());
  fetch();
  EXPECT_EQ(fast_.connects, 1);
}

TEST_F(TransferEngineTest, AFailureLeavesNoReadPendingAndNoTicketDone) {
  fetch();
  fast_.stalls = slow_.stalls = true;
  Bytes out(KiB);
  const Ticket ticket = submit(out);
  EXPECT_TRUE(fails_with(ErrorCode::peer_lost, "writer rank 0 on host", [&] { turn(30s); }));
  EXPECT_EQ(fast_.pending + slow_.pending, 0);
  EXPECT_FALSE(engine_->is_done(ticket));
  EXPECT_TRUE(fails_with(ErrorCode::peer_lost, "no answer", [&] { engine_->wait(ticket, [] {}); }));
}

}  // namespace
}  // namespace sluice::test
