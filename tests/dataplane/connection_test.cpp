// What the sockets and shm planes share: who gets in, and what the others cost.
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <set>

#include "base/limits.hpp"
#include "dataplane/connection/acceptor.hpp"
#include "tests/dataplane/rig.hpp"

namespace sluice::dataplane {
namespace {

using namespace std::chrono_literals;

class Guards : public testing::TestWithParam<std::string> {
 protected:
  TestSubject subject_ = subject_of(GetParam());
};

TEST_P(Guards, GarbageIsDroppedAndTheStreamGoesOn) {
  Pair pair(subject_, KiB);
  pair.fetch_all();
  Wire wire = Wire::to(endpoint_in(pair.writer.address()));
  ASSERT_TRUE(wire.say(Bytes(1000, std::byte{'G'})));
  EXPECT_TRUE(wire.hears_the_end());
  pair.fetch_all();
}

TEST_P(Guards, SilenceIsDroppedAtAnyPointOfTheHandshake) {
  subject_.config.peer_timeout = 200ms;
  const conformance::PlaneWriter writer(subject_);
  const Bytes hello = copy_of(Hello{base::load<Identity>(writer.address()), {}});
  for (const std::size_t said : {std::size_t{0}, hello.size() / 2, hello.size()}) {
    Wire wire = Wire::to(endpoint_in(writer.address()));
    wire.say(std::span(hello).first(said));
    auto reply = wire.hear<Reply>();
    if (reply.code == ReplyCode::challenge) reply = wire.hear<Reply>();
    EXPECT_EQ(reply.code, ReplyCode::come_again);
    EXPECT_TRUE(wire.hears_the_end());
  }
}

TEST_P(Guards, OnlyThisHandshakesProofIsAccepted) {
  const conformance::PlaneWriter writer(subject_);
  Caller honest(writer.address());
  honest.enter();
  const auto expect_denial = [&](const std::function<Proof(Caller&)>& forge) {
    Caller caller(writer.address());
    EXPECT_EQ(caller.answer(forge(caller)), ReplyCode::denied);
    EXPECT_TRUE(caller.wire.hears_the_end());
  };
  // Another secret's, the writer's own, an earlier handshake's, and one made for another address.
  expect_denial([](Caller& caller) { return prove({}, Prover::reader, caller.transcript); });
  expect_denial([](Caller& caller) { return caller.challenge.proof; });
  expect_denial([&](Caller&) { return prove(stream_secret(), Prover::reader, honest.transcript); });
  expect_denial([](Caller& caller) {
    caller.transcript.writer_end = endpoint_in(MockWriter(GetParam()).address()).bytes;
    return prove(stream_secret(), Prover::reader, caller.transcript);
  });
}

TEST_P(Guards, AReaderProvesNothingToAWriterWithoutTheSecret) {
  MockWriter mock(GetParam());
  const auto play = [&] { EXPECT_TRUE(mock.challenge({}).hears_the_end()); };
  EXPECT_TRUE(is(failure_against(subject_, mock, play), SLUICE_DENIED, "does not know"));
}

TEST_P(Guards, AWelcomeWithoutAChallengeIsNoWelcome) {
  MockWriter mock(GetParam());
  const auto play = [&] {
    Wire wire = mock.accept();
    wire.say(base::bytes_of(Reply{wire.hear<Hello>().writer.protocol, ReplyCode::welcome}));
    EXPECT_TRUE(wire.hears_the_end());
  };
  EXPECT_TRUE(is(failure_against(subject_, mock, play), SLUICE_PEER_LOST, "broke off"));
}

TEST_P(Guards, AnotherServiceIsNotTakenForTheWriter) {
  MockWriter mock(GetParam());
  const auto play = [&] {
    Wire wire = mock.accept();
    wire.hear<Hello>();
    wire.say(Bytes(sizeof(Reply), std::byte{'H'}));
  };
  EXPECT_TRUE(is(failure_against(subject_, mock, play), SLUICE_PEER_LOST, "something else"));
}

TEST_P(Guards, ASilentWriterTimesOut) {
  subject_.config.peer_timeout = 200ms;
  const MockWriter mock(GetParam());
  EXPECT_TRUE(is(failure_against(subject_, mock, [] {}), SLUICE_PEER_LOST, "in 200 ms"));
}

TEST_P(Guards, AWriterThatHangsUpFailsThePendingRead) {
  MockWriter mock(GetParam());
  const auto play = [&] { mock.welcome().hear<RegionId>(); };
  EXPECT_TRUE(is(failure_against(subject_, mock, play), SLUICE_PEER_LOST, "lost the writer"));
}

TEST_P(Guards, AnotherProtocolVersionIsNamed) {
  Bytes address = MockWriter(GetParam()).address();
  address[offsetof(Protocol, version)] = std::byte{7};
  conformance::PlaneReader reader(subject_);
  EXPECT_TRUE(is(failure_of_read(reader, address, {}, {}), SLUICE_INVALID, "version 7"));
}

TEST_P(Guards, PendingConnectionsAreBoundedAndAnHonestReaderStillGetsIn) {
  constexpr std::size_t surplus = 100;
  conformance::PlaneWriter writer(subject_);
  const conformance::TestRegion& region = writer.expose(KiB);
  conformance::PlaneReader reader(subject_);
  const Limit cap = Limit::on_more_memory(32 * MiB);
  std::vector<Wire> crowd;
  std::vector<pollfd> watched;
  while (crowd.size() < Acceptor::most_pending + surplus)
    watched.push_back({crowd.emplace_back(Wire::to(endpoint_in(writer.address()))).fd(), POLLIN});
  // Connections are accepted in order, so the whole crowd has been dealt with once this one has.
  Wire last = Wire::to(endpoint_in(writer.address()));
  last.say(base::bytes_of(Hello{base::load<Identity>(writer.address()), {}}));
  last.hear<Reply>();
  EXPECT_GE(poll(watched.data(), watched.size(), 0), static_cast<int>(surplus));
  reader.fetch(reader.connect(writer.address()), region, all_of(region));
}

TEST_P(Guards, MoreHonestReadersThanMayBePendingAllGetIn) {
  Pair pair(subject_, KiB);
  pair.writer.freeze();
  std::vector<conformance::CheckedRead*> transfers;
  while (transfers.size() < Acceptor::most_pending + 100)
    transfers.push_back(
        &pair.reader.start(pair.reader.connect(pair.writer.address()), pair.region.key, {{3, 99}}));
  pair.writer.thaw();
  pair.reader.await_completions();
  for (const conformance::CheckedRead* transfer : transfers) transfer->verify(pair.region.bytes);
}

TEST_P(Guards, AReaderThatPausesInTheHandshakeGetsInLater) {
  subject_.config.peer_timeout = 100ms;
  conformance::PlaneWriter writer(subject_);
  const conformance::TestRegion& region = writer.expose(KiB);
  conformance::PlaneReader reader(subject_of(GetParam()));
  const conformance::PeerHandle& peer = reader.connect(writer.address());
  // Once a later connection has been sent away, so has the reader.
  EXPECT_EQ(Wire::to(endpoint_in(writer.address())).hear<Reply>().code, ReplyCode::come_again);
  reader.fetch(peer, region, all_of(region));
}

TEST_P(Guards, TheWriterTrustsNoKeysLength) {
  Pair pair(subject_, KiB);
  const Bytes forged = copy_of(RegionKey{base::load<RegionKey>(pair.region.key).id, MiB});
  const conformance::CheckedRead& transfer = pair.reader.start(pair.peer, forged, {{1, 200 * KiB}});
  pair.reader.await_completions();
  EXPECT_TRUE(is(transfer.failure, SLUICE_INVALID, "region"));
  pair.fetch_all();
}

TEST_P(Guards, AnotherWritersKeyNamesNothing) {
  Pair pair(subject_, KiB);
  conformance::PlaneWriter other(subject_);
  const Bytes& key = other.expose(KiB).key;
  EXPECT_TRUE(is(failure_of_read(pair.reader, pair.writer.address(), key, {{0, 8}}), SLUICE_INVALID,
                 "no such region"));
}

// Sanitizers need descriptors of their own to check an exception's type.
#if !defined(__SANITIZE_ADDRESS__)
TEST_P(Guards, OpeningWithoutDescriptorsNamesTheLimit) {
  const plugin::Config config = config_for(subject_, SLUICE_ROLE_WRITER);
  // A writer needs its epoll set, a timerfd, a spare descriptor and a listener.
  for (int allowed = 0; allowed < 4; ++allowed) {
    const Limit limit = Limit::on_more_descriptors(allowed);
    const auto failure =
        conformance::failure_of([&] { host::Plane plane(subject_.plugin, config); });
    EXPECT_TRUE(is(failure, SLUICE_EXHAUSTED, "ulimit -n is")) << allowed;
  }
}

TEST_P(Guards, AWriterWithoutDescriptorsTellsTheReaderAndRecovers) {
  const conformance::PlaneWriter writer(subject_);
  {
    const Limit limit = Limit::on_more_descriptors(1);
    Wire wire = Wire::to(endpoint_in(writer.address()));
    const auto reply = wire.hear<Reply>();
    EXPECT_EQ(reply.code, ReplyCode::out_of_descriptors);
    EXPECT_EQ(reply.descriptor_limit, base::soft_limit(RLIMIT_NOFILE));
  }
  Caller(writer.address()).enter();
}
#endif

TEST_P(Guards, EveryDescriptorIsCloseOnExec) {
  const auto inheritable = [] {
    std::set<int> descriptors;
    for (int fd = 0; fd < 256; ++fd)
      if (fcntl(fd, F_GETFD) == 0) descriptors.insert(fd);
    return descriptors;
  };
  const std::set<int> before = inheritable();
  Pair pair(subject_, KiB);
  pair.fetch_all();
  EXPECT_EQ(inheritable(), before);
}

TEST_P(Guards, AForkedChildKeepsNoDescriptor) {
  const auto count_open = [] {
    int count = 0;
    for (int fd = 0; fd < 255; ++fd) count += fcntl(fd, F_GETFD) >= 0 ? 1 : 0;
    return count;
  };
  const int before = count_open();
  Pair pair(subject_, KiB);
  pair.fetch_all();
  const pid_t child = checked(fork(), "fork");
  if (child == 0) _exit(count_open());
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFEXITED(status));
  EXPECT_EQ(WEXITSTATUS(status), before);
}

TEST_P(Guards, AnIdleContextNeedsNoTimer) {
  Pair pair(subject_, KiB);
  pair.fetch_all();
  std::optional<sluice_wait> wait;
  pair.reader.await([&] { return (wait = pair.reader.plane().prepare_wait()).has_value(); },
                    "rest");
  EXPECT_GE(wait->fd, 0);
  EXPECT_EQ(wait->longest_sleep_us, -1);
}

INSTANTIATE_TEST_SUITE_P(Planes, Guards, testing::Values("sockets", "shm"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace sluice::dataplane
