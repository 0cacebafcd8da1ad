// What the control link sends over its socket. A session outlives its connections, so each frame
// says how much has arrived, and a new connection goes on from there.
#pragma once

#include "control/protocol/key.hpp"
#include "control/protocol/wire.hpp"

namespace sluice::control {

enum class FrameKind : std::uint64_t {
  // These two are numbered.
  last_piece,  // a whole message, or the end of one
  piece,
  // These two have no body.
  beat,
  receipt_request,  // which a beat answers at once
  // A connection's first frame each way. The body is a Greeting.
  open,
  resume,
  accept,
  // The writer's last frame. The body completes "the writer ...".
  dismissal,
  refusal,  // for lack of descriptors
};

struct FrameHeader {
  FrameKind kind;
  std::uint64_t number;    // of this piece, or else of the sender's next
  std::uint64_t received;  // the number of the first piece that the sender lacks
};

struct Greeting {
  Key session;
  std::uint32_t beat_microseconds;  // how often the sender needs to hear something
  // The reader's own, or 0 through a proxy. The writer sees another if a forwarder is between them.
  std::uint32_t port;
};

// An outage costs only the pieces that were on their way, however large the message.
constexpr std::uint64_t largest_piece = 32 * KiB;

struct Frame {
  explicit Frame(ByteView bytes) {
    wire::require(bytes.size() >= sizeof header, "a frame without a header");
    header = load<FrameHeader>(bytes);
    wire::require(header.kind <= FrameKind::refusal, "a frame of no known kind");
    body = bytes.subspan(sizeof header);
  }

  [[nodiscard]] Greeting greeting() const {
    wire::require(body.size() == sizeof(Greeting), "a malformed greeting");
    return load<Greeting>(body);
  }
  [[nodiscard]] std::string_view text() const {
    return {reinterpret_cast<const char*>(body.data()), body.size()};
  }

  FrameHeader header{};
  ByteView body;
};

}  // namespace sluice::control
