// Asio's event loop, turned by the host's polls. Callbacks run only inside Reactor::poll, never
// after their WatchedSocket or Timer is gone, and may destroy it.
#pragma once

#include <memory>

#include "dataplane/connection/socket.hpp"

namespace sluice::dataplane {

using Clock = std::chrono::steady_clock;
using Callback = std::function<void()>;

// Outlives its channels and timers.
class Reactor {
 public:
  Reactor();
  ~Reactor();

  // Runs the callbacks that are due, for a bounded time.
  void poll();
  // Empty when the last poll left some over.
  [[nodiscard]] std::optional<sluice_wait> prepare_wait() const;

 private:
  friend class WatchedSocket;
  friend class Timer;
  struct Loop;
  std::unique_ptr<Loop> loop_;
};

// A socket in the loop. Each await brings one callback, which may find nothing to do.
class WatchedSocket {
 public:
  WatchedSocket(Reactor& reactor, Descriptor socket, Callback on_ready);
  WatchedSocket(const WatchedSocket&) = delete;
  WatchedSocket& operator=(const WatchedSocket&) = delete;
  ~WatchedSocket();

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }
  void await_readable();
  void await_writable();
  // Takes the socket out of the loop.
  Descriptor release();

 private:
  struct State;
  Descriptor socket_;
  std::shared_ptr<State> state_;
};

class Timer {
 public:
  Timer(Reactor& reactor, Callback on_expiry);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // Does nothing if the timer is running.
  void start(Clock::duration delay);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace sluice::dataplane
