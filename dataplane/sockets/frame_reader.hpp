#pragma once

#include "dataplane/sockets/framing.hpp"
#include "dataplane/sockets/stream/stream.hpp"

namespace sluice::dataplane::sockets {

// The bytes of a writer's frames. Whatever those claim, it holds no more than two buffers.
class FrameReader final : public Source {
 public:
  FrameReader(Source& frames, Buffer::Spares& spares)
      : frames_(frames), packed_(spares), unpacked_(spares) {}

  std::size_t receive(Pieces room) override;

  // Of all frames so far, the bytes that they hold over those that they took. Empty until one was
  // packed.
  [[nodiscard]] std::optional<double> ratio() const;

 private:
  // These three are false if the source ran dry.
  bool receive_header();
  bool receive_plain(PieceCursor& cursor);
  bool receive_packed(PieceCursor& cursor);

  Source& frames_;
  FrameHeader header_{};
  std::size_t header_filled_ = 0;
  std::size_t left_ = 0;  // Of the frame's body.
  Buffer packed_;
  Buffer unpacked_;
  std::uint64_t total_plain_ = 0;
  std::uint64_t total_saved_ = 0;
};

}  // namespace sluice::dataplane::sockets
