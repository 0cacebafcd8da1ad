// One ordered stream of messages each way, over a socket and perhaps a ring. A message takes the
// ring if it can, and its number puts it back in order.
#pragma once

#include "control/link/ring.hpp"
#include "control/protocol/wire.hpp"

namespace sluice::control {

class OrderedChannel {
 public:
  // A socket's frame is the message's number, and then the message.
  using SendFrame = FunctionRef<void(ByteView number, ByteView message)>;

  void use(Ring ring) { ring_.emplace(std::move(ring)); }
  Ring* ring() { return ring_ ? &*ring_ : nullptr; }

  void set_asleep(bool asleep) {
    if (ring_) ring_->set_asleep(asleep);
  }

  void send(ByteView message, bool urgent, SendFrame by_socket) {
    const std::uint64_t number = sent_++;
    if (!ring_ || !ring_->push(number, message, urgent)) by_socket(bytes_of(number), message);
  }

  // Passes on the messages that are due from the ring.
  void drain_ring(FunctionRef<void(ByteView)> deliver) {
    while (ring_ && ring_->pop(received_, from_ring_)) {
      ++received_;
      deliver(from_ring_);
    }
  }

  // Passes on a frame from the socket. Whatever took the ring ahead of it is there by now.
  void frame_arrived(ByteView frame, FunctionRef<void(ByteView)> deliver) {
    drain_ring(deliver);
    wire::require(frame.size() >= sizeof received_ && load<std::uint64_t>(frame) == received_,
                  "a message out of sequence");
    ++received_;
    // ZeroMQ does not align what it receives.
    from_socket_.assign(frame.begin() + sizeof received_, frame.end());
    deliver(from_socket_);
    if (from_socket_.size() > MiB) from_socket_ = Bytes();
    drain_ring(deliver);
  }

 private:
  std::optional<Ring> ring_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  Bytes from_ring_;
  Bytes from_socket_;
};

}  // namespace sluice::control
