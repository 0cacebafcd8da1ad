// The control plane on the writer's rank 0. A thread of its own answers readers while the program
// computes, and the program's thread does the same work when it comes by.
#pragma once

#include <condition_variable>

#include "control/server/writer_protocol.hpp"

namespace sluice::control {

class Switchboard;

struct HubOptions {
  QueuePolicy queue;
  bool discard_when_full = false;
  std::string interface;
  bool use_rings = true;
  Seconds open_timeout{60};  // negative is for ever
  Seconds peer_timeout{30};
  Seconds close_timeout{-1};
};

class Hub {
 public:
  Hub(HubOptions options, Introduction introduction, Catalog& catalog, const Log& log);
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;
  // Unless the stream was closed or abandoned, readers learn that close was skipped.
  ~Hub();

  [[nodiscard]] const Contact& contact() const;

  // `whereabouts` says where readers should have found the contact.
  void await_readers(std::uint64_t count, std::string_view whereabouts);
  // Each of these returns a wire::Verdict, valid until the next.
  ByteView publish(const StepDescription& step);
  ByteView close(RecordPtr attributes);

  void abandon(std::string_view cause) noexcept;

 private:
  using Lock = std::unique_lock<std::mutex>;

  void serve(const std::stop_token& stop, int stop_fd) noexcept;
  void catch_up();
  bool await(Lock& lock, Callback<bool()> done, Wait::Subject what, Callback<Deadline()> deadline);
  bool await_releases(Lock& lock, Callback<bool()> done, std::string_view purpose, Seconds limit);
  void report_unread() const;
  ByteView verdict(bool queued);

  HubOptions options_;
  const Log& log_;
  std::mutex mutex_;
  std::condition_variable serviced_;
  std::unique_ptr<Switchboard> switchboard_;
  Dispatcher dispatcher_;
  std::optional<Error> failure_;  // of the thread
  bool over_ = false;
  std::vector<wire::Freed> freed_;
  wire::Builder builder_;
  Worker worker_;
};

}  // namespace sluice::control
