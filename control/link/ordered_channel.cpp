#include "control/link/ordered_channel.hpp"

namespace sluice::control {
namespace {

struct KeptPiece {
  FrameKind kind;
  std::uint64_t number;
  std::uint64_t size;
};

}  // namespace

void recycle(Bytes& buffer) {
  if (buffer.capacity() > 4 * MiB) buffer = Bytes();
  buffer.clear();
  // How much is waiting depends on timing, and that should not make a steady step allocate.
  buffer.reserve(16 * KiB);
}

OrderedChannel::OrderedChannel(std::uint64_t largest_arrival) : largest_arrival_(largest_arrival) {
  recycle(kept_);
}

void OrderedChannel::send(ByteView message, bool urgent, SendFrame by_socket) {
  if (ring_ && ring_->push(sent_, message, urgent)) {
    ++sent_;
    return;
  }
  // Beforehand, so that a shortage of memory cannot leave half a message in the stream.
  const std::size_t needed =
      kept_.size() + message.size() + (message.size() / largest_piece + 1) * sizeof(KeptPiece);
  if (needed > kept_.capacity()) kept_.reserve(needed + kept_.size());
  do {
    const ByteView piece = message.first(std::min(message.size(), largest_piece));
    message = message.subspan(piece.size());
    const FrameHeader front = header(message.empty() ? FrameKind::last_piece : FrameKind::piece);
    append_value(kept_, KeptPiece{front.kind, sent_++, piece.size()});
    append(kept_, piece);
    by_socket(front, piece);
  } while (!message.empty());
}

void OrderedChannel::resend(SendFrame by_socket) {
  for (ByteView rest = ByteView(kept_).subspan(first_kept_); !rest.empty();) {
    const auto piece = load<KeptPiece>(rest);
    by_socket({piece.kind, piece.number, received_}, rest.subspan(sizeof piece, piece.size));
    rest = rest.subspan(sizeof piece + piece.size);
  }
}

FrameHeader OrderedChannel::header(FrameKind kind) {
  bytes_since_receipt_ = 0;
  return {kind, sent_, received_};
}

void OrderedChannel::drain_ring(Deliver deliver) {
  while (ring_ && ring_->pop(received_, from_ring_)) {
    ++received_;
    deliver(from_ring_);
  }
}

void OrderedChannel::frame_arrived(const Frame& frame, Deliver deliver) {
  wire::require(frame.header.received <= sent_, "a receipt for what was never sent");
  forget_before(frame.header.received);
  drain_ring(deliver);
  if (frame.header.kind != FrameKind::piece && frame.header.kind != FrameKind::last_piece) return;
  // The old connection may have brought a piece that the new one brings again.
  if (frame.header.number < received_) return;
  piece_arrived(frame, deliver);
  drain_ring(deliver);
}

void OrderedChannel::forget_before(std::uint64_t number) {
  while (first_kept_ < kept_.size()) {
    const auto piece = load<KeptPiece>(ByteView(kept_).subspan(first_kept_));
    if (piece.number >= number) break;
    first_kept_ += sizeof piece + piece.size;
  }
  if (first_kept_ == 0 || first_kept_ < kept_.size() / 2) return;
  kept_.erase(kept_.begin(), kept_.begin() + static_cast<std::ptrdiff_t>(first_kept_));
  first_kept_ = 0;
  if (kept_.empty()) recycle(kept_);
}

void OrderedChannel::piece_arrived(const Frame& frame, Deliver deliver) {
  wire::require(frame.header.number == received_, "a message out of sequence");
  wire::require(from_socket_.size() + frame.body.size() <= largest_arrival_,
                "a message that is too large");
  // A whole message is copied too, since ZeroMQ does not align what it receives.
  append(from_socket_, frame.body);
  ++received_;
  bytes_since_receipt_ += frame.body.size();
  if (frame.header.kind == FrameKind::piece) return;
  deliver(from_socket_);
  recycle(from_socket_);
}

}  // namespace sluice::control
