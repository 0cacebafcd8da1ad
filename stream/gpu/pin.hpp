// Host memory that a GPU can copy to and from by itself.
#pragma once

#include "base/mapping.hpp"
#include "stream/gpu/driver.hpp"

namespace sluice::stream::gpu {

// Pinning is slow, so it is tried once, on first need. It must end before the pages are unmapped.
class Pin {
 public:
  Pin(ByteView pages, Access access) : pages_(pages), access_(access) {}
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin() { release(); }

  // False if the driver refuses.
  bool hold(Queue& queue) {
    // A reset of the device drops its pins.
    if (driver_ != nullptr && !driver_->is_pinned(pages_.data())) {
      driver_ = nullptr;
      was_tried_ = false;
    }
    if (!std::exchange(was_tried_, true) && queue.pin(pages_, access_)) driver_ = &queue.driver();
    return driver_ != nullptr;
  }

  void release() noexcept {
    if (Driver* driver = std::exchange(driver_, nullptr)) driver->unpin(pages_.data());
  }

 private:
  ByteView pages_;
  Access access_;
  bool was_tried_ = false;
  Driver* driver_ = nullptr;
};

// A stop on the way to or from a GPU. Should even this not be pinned, copies are only slower.
class PinnedChunk {
 public:
  static constexpr std::uint64_t size = 2 * MiB;

  explicit PinnedChunk(Queue& queue) {
    // Or a fork would leave the device with the pages, and this process with copies.
    withhold_from_children(bytes());
    pin_.hold(queue);
  }

  [[nodiscard]] std::span<std::byte> bytes() const { return mapping_.bytes(); }

 private:
  Mapping mapping_ = Mapping::anonymous(size);
  Pin pin_{mapping_.bytes(), Access::read_write};
};

}  // namespace sluice::stream::gpu
