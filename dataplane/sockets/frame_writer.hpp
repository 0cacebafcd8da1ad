#pragma once

#include "dataplane/connection/reactor.hpp"
#include "dataplane/sockets/response_queue.hpp"
#include "dataplane/sockets/stream/compression_policy.hpp"

namespace sluice::dataplane::sockets {

// Cuts a writer's answers into frames, and packs those that it should. The others are not copied.
class FrameWriter {
 public:
  FrameWriter(Reactor& reactor, int socket, Stream& stream, const Session& session,
              Buffer::Spares& spares)
      : socket_(socket),
        stream_(stream),
        compression_(session.compression),
        spares_(spares),
        output_(spares),
        policy_(session.through_proxy),
        next_look_(reactor, [this] { look_at_link(); }) {}

  // Sends until all is sent, the socket is full or the turn is over.
  void send(ResponseQueue& responses, IoVector& io_vector);
  [[nodiscard]] bool empty() const { return output_.empty(); }

 private:
  // A moment at which many bytes were on their way.
  struct Backlog {
    Clock::time_point time;
    std::uint64_t carried;
  };

  void start_frame(ResponseQueue& responses);
  bool start_packed_frame(ResponseQueue& responses);
  void start_plain_frame(std::size_t size);
  void look_at_link();

  int socket_;
  Stream& stream_;
  std::uint32_t compression_;
  Buffer::Spares& spares_;
  Buffer output_;  // A header, or a whole packed frame.
  std::size_t plain_left_ = 0;
  CompressionPolicy policy_;
  Timer next_look_;
  Clock::duration look_interval_{};
  std::optional<Backlog> backlog_;
};

}  // namespace sluice::dataplane::sockets
