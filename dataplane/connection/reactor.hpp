// An event loop on epoll, turned by the host's polls. Callbacks run only inside Reactor::poll,
// never after their WatchedSocket or Timer is gone, and may destroy it.
#pragma once

#include <sluice/plugin.h>
#include <sys/epoll.h>

#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <span>

#include "base/descriptor.hpp"

namespace sluice::dataplane {

using Clock = std::chrono::steady_clock;
using Callback = std::function<void()>;

class Timer;
class WatchedSocket;

// Outlives its sockets and timers.
class Reactor {
 public:
  Reactor();
  Reactor(const Reactor&) = delete;
  Reactor& operator=(const Reactor&) = delete;

  // Runs the callbacks that are due, for a bounded time.
  void poll();
  // Empty when the last poll left some over.
  [[nodiscard]] std::optional<sluice_wait> prepare_wait() const;

 private:
  friend class Timer;
  friend class WatchedSocket;
  using Schedule = std::multimap<Clock::time_point, Timer*>;

  // An event's tag is its WatchedSocket, or the reactor for the timerfd.
  void watch(int operation, int fd, std::uint32_t events, void* tag);
  void unwatch(int fd, const void* tag) noexcept;
  bool handle_next_event();
  void expire_first_timer();
  void set_timerfd();

  base::Descriptor epoll_;
  base::Descriptor timerfd_;
  Schedule schedule_;
  // What a poll has no time for is first in the next one, so that no socket starves.
  std::array<epoll_event, 128> events_{};
  std::span<epoll_event> unhandled_;
  bool drained_ = true;
};

// A socket in the loop. Each await brings a callback, which may find nothing to do. One callback
// may answer both kinds.
class WatchedSocket {
 public:
  WatchedSocket(Reactor& reactor, base::Descriptor socket, Callback on_ready);
  WatchedSocket(const WatchedSocket&) = delete;
  WatchedSocket& operator=(const WatchedSocket&) = delete;
  ~WatchedSocket() { release(); }

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }
  void await_readable() { await(EPOLLIN); }
  void await_writable() { await(EPOLLOUT); }
  // Takes the socket out of the loop.
  base::Descriptor release() noexcept;

 private:
  friend class Reactor;

  void await(std::uint32_t event);
  void handle(std::uint32_t events);
  void subscribe(std::uint32_t events);

  Reactor& reactor_;
  base::Descriptor socket_;
  Callback on_ready_;
  std::uint32_t awaited_ = 0;
  // What epoll reports. An event stays here until it comes unawaited, so that a steady exchange
  // needs no epoll_ctl.
  std::uint32_t subscribed_ = EPOLLIN;
};

class Timer {
 public:
  Timer(Reactor& reactor, Callback on_expiry)
      : reactor_(reactor), on_expiry_(std::move(on_expiry)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // Does nothing if the timer is running.
  void start(Clock::duration delay);

 private:
  friend class Reactor;

  Reactor& reactor_;
  Callback on_expiry_;
  std::optional<Reactor::Schedule::iterator> entry_;  // While it is running.
};

}  // namespace sluice::dataplane
