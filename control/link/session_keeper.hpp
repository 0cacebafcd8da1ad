#pragma once

// What the sessions of all a process's readers share: ZeroMQ's context, and one thread that keeps
// them alive while the program computes.
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "control/link/zeromq.hpp"
#include "runtime/thread.hpp"

namespace sluice::control {

class SessionKeeper {
 public:
  using Ticket = std::uint64_t;
  // Does a session's work without blocking, and returns how soon to do so again. It must not throw.
  using Duty = std::function<Clock::duration(Ticket)>;

  // It lasts as long as it is in use.
  static std::shared_ptr<SessionKeeper> shared();
  SessionKeeper();

  zmq::context_t& context() { return context_; }
  Ticket add(Duty duty);
  // Once this returns, the duty is not running, and never will.
  void remove(Ticket ticket) noexcept;
  // From within the duty. It then also runs whenever the descriptor gets input, until that closes.
  void watch(Ticket ticket, int descriptor);

 private:
  struct Entry {
    Duty duty;
    Deadline due;
  };

  void run(const std::stop_token& stop, int stop_fd) noexcept;
  Clock::duration do_what_is_due();
  void attend(Ticket ticket);

  zmq::context_t context_;
  Descriptor events_;
  Descriptor bell_;
  std::mutex mutex_;
  std::map<Ticket, Entry> entries_;
  std::set<std::pair<Deadline, Ticket>> agenda_;
  Ticket last_ticket_ = 0;
  BackgroundThread thread_;
};

}  // namespace sluice::control
