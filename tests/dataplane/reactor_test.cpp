#include "dataplane/connection/reactor.hpp"

#include <gtest/gtest.h>
#include <poll.h>

#include <list>
#include <thread>

#include "dataplane/connection/socket.hpp"

namespace sluice::dataplane {
namespace {

using namespace std::chrono_literals;

class EventLoop : public testing::Test {
 protected:
  // One end of a new connection. The other joins `far_ends_`.
  base::Descriptor connection() {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), "socketpair");
    far_ends_.emplace_back(ends[1]);
    return base::Descriptor(ends[0]);
  }

  // Polls until the host may sleep, and tells whether it would be woken at once.
  bool stays_awake() {
    std::optional<sluice_wait> wait;
    do reactor_.poll();
    while (!(wait = reactor_.prepare_wait()));
    pollfd ready{wait->fd, POLLIN};
    return poll(&ready, 1, 0) == 1;
  }

  Reactor reactor_;
  std::vector<base::Descriptor> far_ends_;
  int calls_ = 0;
};

TEST_F(EventLoop, EachAwaitBringsOneCallback) {
  WatchedSocket socket(reactor_, connection(), [&] { ++calls_; });
  send_some(far_ends_[0].get(), base::bytes_of('x'));
  for (const int awaits : {0, 1, 2}) {
    EXPECT_FALSE(stays_awake());
    EXPECT_EQ(calls_, awaits);
    awaits == 1 ? socket.await_writable() : socket.await_readable();
  }
}

TEST_F(EventLoop, AnUnawaitedHangUpLetsTheHostSleepAndIsToldLater) {
  WatchedSocket socket(reactor_, connection(), [&] { ++calls_; });
  far_ends_.clear();
  EXPECT_FALSE(stays_awake());
  socket.await_readable();
  EXPECT_FALSE(stays_awake());
  EXPECT_EQ(calls_, 1);
}

TEST_F(EventLoop, ACallbackMayDestroySocketsThatAreReady) {
  std::list<WatchedSocket> sockets;
  const auto destroy_all = [&] {
    sockets.clear();
    ++calls_;
  };
  for (int i = 0; i < 3; ++i)
    sockets.emplace_back(reactor_, connection(), destroy_all).await_writable();
  EXPECT_FALSE(stays_awake());
  EXPECT_EQ(calls_, 1);
}

TEST_F(EventLoop, ASocketThatTakesWholePollsStarvesNoOther) {
  std::optional<WatchedSocket> greedy;
  greedy.emplace(reactor_, connection(), [&] {
    std::this_thread::sleep_for(1ms);
    greedy->await_writable();
  });
  WatchedSocket modest(reactor_, connection(), [&] { ++calls_; });
  greedy->await_writable();
  modest.await_writable();
  reactor_.poll();
  reactor_.poll();
  EXPECT_EQ(calls_, 1);
}

TEST_F(EventLoop, TimersWakeTheHostInOrderUnlessTheyAreGone) {
  std::string order;
  Timer never(reactor_, [&] { order += 'n'; });
  Timer early(reactor_, [&] { order += 'e'; });
  Timer late(reactor_, [&] { order += 'l'; });
  never.start(1h);
  never.start(0ms);
  Timer(reactor_, [&] { order += 'g'; }).start(1ms);
  early.start(2ms);
  late.start(4ms);
  while (order.size() < 2) {
    const std::optional<sluice_wait> wait = reactor_.prepare_wait();
    pollfd ready{wait ? wait->fd : -1, POLLIN};
    ASSERT_TRUE(!wait || poll(&ready, 1, 30'000) == 1);
    reactor_.poll();
  }
  EXPECT_EQ(order, "el");
  EXPECT_FALSE(stays_awake());
}

}  // namespace
}  // namespace sluice::dataplane
