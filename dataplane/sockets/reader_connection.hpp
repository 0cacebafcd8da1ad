#pragma once

#include "dataplane/connection/reactor.hpp"
#include "dataplane/sockets/response_queue.hpp"

namespace sluice::dataplane::sockets {

// A writer's connection to one proven reader. It takes in one buffer of requests and answers them
// all before it takes more, so a reader that never listens costs a bounded amount of memory.
class Session {
 public:
  Session(Reactor& reactor, Descriptor socket, const RegionTable& regions, Batch& batch,
          Callback on_ready)
      : regions_(regions),
        batch_(batch),
        channel_(reactor, std::move(socket), std::move(on_ready)) {}

  // Throws when the connection is over.
  void advance();
  void withdraw(RegionId region) noexcept { answers_.withdraw(region); }

 private:
  void take_requests();

  const RegionTable& regions_;
  Batch& batch_;
  Channel channel_;
  Answers answers_;
  std::size_t buffered_ = 0;
  std::array<std::byte, longest_request> buffer_;
};

}  // namespace sluice::dataplane::sockets
