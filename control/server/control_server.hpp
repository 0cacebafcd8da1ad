// The control plane on the writer's rank 0. A thread of its own answers readers while the program
// computes, and the program's thread does the same work when it comes by.
#pragma once

#include <condition_variable>

#include "control/rendezvous/contact.hpp"
#include "control/server/writer_protocol.hpp"
#include "runtime/thread.hpp"

namespace sluice::control {

class ServerLink;

struct ServerOptions {
  QueuePolicy queue;
  std::string interface;
  bool use_rings = true;
  Seconds open_timeout{60};  // negative is for ever
  Seconds peer_timeout{30};
  Seconds close_timeout{-1};
  PortRange ports{};
};

class ControlServer {
 public:
  ControlServer(ServerOptions options, Introduction introduction, Catalog& catalog, const Log& log);
  ControlServer(const ControlServer&) = delete;
  ControlServer& operator=(const ControlServer&) = delete;
  // Unless the stream was closed or abandoned, readers learn that close was skipped.
  ~ControlServer();

  [[nodiscard]] const Contact& contact() const;

  // `whereabouts` says where readers should have found the contact.
  void await_readers(std::uint64_t count, std::string_view whereabouts);
  enum class Disk { has_room, is_full, is_out_of_use };
  // Gives a wire::StepDecision, valid until the next. That is empty if the step should go to disk,
  // or if a full disk may have room by now. The step then comes again.
  ByteView publish(const StepDescription& step, Disk disk = Disk::is_out_of_use);
  // Since the last decision.
  std::vector<wire::Freed> freed_steps();
  std::uint64_t bytes_in_memory();

  struct Closing {
    ByteView decision;
    std::vector<UnfinishedStep> unfinished;
    bool has_vacancy = false;
    std::optional<Error> timeout{};  // to be thrown once those steps are safe
  };
  Closing close(RecordPtr attributes);
  // After close, with the unread steps that are safe on disk.
  void report_unread(std::uint64_t recorded) const;

  // Empty unless they are kept for a reader that has died.
  std::optional<std::vector<UnfinishedStep>> kept_steps();
  // Until no reader holds a step.
  void drain();
  void abandon(std::string_view cause) noexcept;

 private:
  using Lock = std::unique_lock<std::mutex>;

  void serve(const std::stop_token& stop, int stop_fd) noexcept;
  void catch_up();
  bool await(Lock& lock, FunctionRef<bool()> done, Wait::Subject what,
             FunctionRef<Deadline()> deadline);
  bool await_releases(Lock& lock, FunctionRef<bool()> done, std::string_view purpose,
                      Seconds limit);
  void await_room(Lock& lock, FunctionRef<bool()> has_room);
  ByteView decision(bool queued);

  ServerOptions options_;
  const Log& log_;
  std::mutex mutex_;
  std::condition_variable serviced_;
  std::unique_ptr<ServerLink> link_;
  WriterProtocol protocol_;
  std::optional<Error> failure_;  // of the thread
  bool has_met_readers_ = false;
  bool over_ = false;
  std::vector<wire::Freed> freed_;
  wire::Builder builder_;
  BackgroundThread thread_;
};

}  // namespace sluice::control
