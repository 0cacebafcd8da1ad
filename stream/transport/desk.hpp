#pragma once

// Where a writer rank answers DeskRequests, from a thread of its own.
#include <list>

#include "control/protocol/wire.hpp"
#include "runtime/log.hpp"
#include "runtime/thread.hpp"
#include "runtime/wait.hpp"
#include "stream/transport/liveness.hpp"
#include "stream/transport/sealed_note.hpp"

namespace sluice::stream {

class Desk {
 public:
  using Answer = std::function<Bytes(const wire::Question&)>;

  // It gives up on a reader that takes no byte of its answer for `patience`.
  Desk(const LivenessPort& port, const plugin::Secret& secret, Answer answer, Seconds patience,
       const Log& log);

 private:
  struct Reply {
    Descriptor socket;
    Bytes note;
    std::size_t sent;
    Deadline deadline;
  };

  void serve(const std::stop_token& stop, int stop_fd) noexcept;
  void take_question(int listener);
  bool is_done_with(Reply& reply) const;

  const LivenessPort& port_;
  plugin::Secret secret_;
  Answer answer_;
  Seconds patience_;
  const Log& log_;
  std::list<Reply> replies_;
  BackgroundThread thread_;
};

}  // namespace sluice::stream
