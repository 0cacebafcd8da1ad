#pragma once

#include "dataplane/connection/reactor.hpp"
#include "dataplane/connection/socket.hpp"
#include "dataplane/sockets/response_queue.hpp"

namespace sluice::dataplane::sockets {

// A writer's connection to one proven reader. It takes in one buffer of requests and answers them
// all before it takes more, so a reader that never listens costs a bounded amount of memory.
class TcpReaderConnection {
 public:
  TcpReaderConnection(Reactor& reactor, base::Descriptor socket, const RegionTable& regions,
                      IoVector& io_vector, Callback on_ready)
      : regions_(regions),
        io_vector_(io_vector),
        socket_(reactor, std::move(socket), std::move(on_ready)) {}

  // Throws when the connection is over.
  void advance();
  void withdraw(RegionId region) noexcept { responses_.withdraw(region); }

 private:
  void take_requests();

  const RegionTable& regions_;
  IoVector& io_vector_;
  WatchedSocket socket_;
  ResponseQueue responses_;
  std::size_t buffered_ = 0;
  std::array<std::byte, longest_request> buffer_;
};

}  // namespace sluice::dataplane::sockets
