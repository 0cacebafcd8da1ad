#pragma once

#include <chrono>
#include <cstdint>

namespace sluice::dataplane::sockets {

// Decides for Compression=auto: pack while the link is much slower than the codec, and the data
// shrinks. It has no socket or clock.
class CompressionPolicy {
 public:
  using Seconds = std::chrono::duration<double>;

  // A proxy's buffers take in whole steps, and so hide the link behind it. That is taken for slow.
  explicit CompressionPolicy(bool link_is_hidden = false) : link_is_hidden_(link_is_hidden) {}

  [[nodiscard]] bool should_pack() const { return (link_is_hidden_ || credit_ > 0) && pause_ == 0; }

  // The link carried so many bytes in a time throughout which it had more to carry.
  void link_carried(std::uint64_t bytes, Seconds time);
  void packed(std::uint64_t plain, std::uint64_t sent, Seconds time);
  void passed_over(std::uint64_t bytes);

 private:
  bool link_is_hidden_;
  double codec_rate_ = 1e9;  // Plain bytes a second.
  bool was_slow_ = false;
  // What may be sent packed without new evidence. Packing can end the backlog that gives evidence.
  std::uint64_t credit_ = 0;
  // Bytes to pass over, after data that did not shrink.
  std::uint64_t pause_ = 0;
  std::uint64_t last_pause_ = 0;
};

}  // namespace sluice::dataplane::sockets
