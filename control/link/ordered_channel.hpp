// One ordered stream of messages each way, over a succession of connections and perhaps a ring. A
// message takes the ring if it can, and its number puts it back in order. What takes the socket is
// kept until the other end has it. There is no socket, clock or lock here.
#pragma once

#include "control/link/frame.hpp"
#include "control/link/ring.hpp"

namespace sluice::control {

class OrderedChannel {
 public:
  // It may lose the frame, if it also loses all later ones until the next `resend`.
  using SendFrame = FunctionRef<void(const FrameHeader& header, ByteView body)>;
  // The message is aligned.
  using Deliver = FunctionRef<void(ByteView message)>;

  explicit OrderedChannel(std::uint64_t largest_arrival);

  void use(Ring ring) { ring_.emplace(std::move(ring)); }
  Ring* ring() { return ring_ ? &*ring_ : nullptr; }

  void set_asleep(bool asleep) {
    if (ring_) ring_->set_asleep(asleep);
  }

  void send(ByteView message, bool urgent, SendFrame by_socket);
  // Sends again all that the other end may lack.
  void resend(SendFrame by_socket);
  // For a frame that is no piece.
  FrameHeader header(FrameKind kind);

  // Passes on the messages that are due from the ring.
  void drain_ring(Deliver deliver);
  // Takes a frame of any kind. Whatever took the ring ahead of it is there by now.
  void frame_arrived(const Frame& frame, Deliver deliver);

  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  // Whether the other end is known to have all that took the socket.
  [[nodiscard]] bool is_acknowledged() const { return kept_.empty(); }
  // Whether the other end keeps so much that it should be told before the next beat.
  [[nodiscard]] bool owes_receipt() const { return bytes_since_receipt_ >= MiB; }

 private:
  void forget_before(std::uint64_t number);
  void piece_arrived(const Frame& frame, Deliver deliver);

  std::uint64_t largest_arrival_;
  std::optional<Ring> ring_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  std::uint64_t bytes_since_receipt_ = 0;
  Bytes kept_;  // pieces, each after a KeptPiece
  std::size_t first_kept_ = 0;
  Bytes from_ring_;
  Bytes from_socket_;
};

// Empties a buffer. It keeps its memory, unless one large message made it grow.
void recycle(Bytes& buffer);

}  // namespace sluice::control
