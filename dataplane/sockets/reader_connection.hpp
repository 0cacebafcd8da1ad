#pragma once

#include "dataplane/connection/reactor.hpp"
#include "dataplane/sockets/frame_writer.hpp"

namespace sluice::dataplane::sockets {

// A writer's connection to one proven reader. It takes in one buffer of requests and answers them
// all before it takes more, so a reader that never listens costs a bounded amount of memory.
class TcpReaderConnection {
 public:
  TcpReaderConnection(Reactor& reactor, base::Descriptor socket, const Session& session,
                      const RegionTable& regions, Workspace& workspace, Callback on_ready);

  // Throws when the connection is over.
  void advance();
  void withdraw(RegionId region) noexcept { responses_.withdraw(region); }

 private:
  void take_requests();
  [[nodiscard]] bool is_answering() const {
    return !responses_.empty() || (frames_ && !frames_->empty());
  }

  const RegionTable& regions_;
  IoVector& io_vector_;
  WatchedSocket socket_;
  std::unique_ptr<Stream> stream_;
  std::optional<FrameWriter> frames_;
  ResponseQueue responses_;
  bool more_requests_ = false;  // They may wait in the stream, where the socket does not show them.
  std::size_t buffered_ = 0;
  std::array<std::byte, longest_request> buffer_;
};

}  // namespace sluice::dataplane::sockets
