#pragma once

#include <array>
#include <memory>

#include "stream/copy/strided.hpp"

namespace sluice::stream {

// Uninitialised memory that is aligned like a block, and is kept from one use to the next.
class AlignedBuffer {
 public:
  [[nodiscard]] std::byte* data() const { return reinterpret_cast<std::byte*>(lines_.get()); }
  [[nodiscard]] std::uint64_t capacity() const { return capacity_; }
  [[nodiscard]] bool suits(std::uint64_t bytes) const {
    return capacity_ >= bytes && capacity_ / 2 <= bytes + block_alignment;
  }

  // What it held is lost.
  void reallocate(std::uint64_t bytes) {
    *this = {};
    lines_ =
        std::make_unique_for_overwrite<Line[]>(round_up(bytes, block_alignment) / block_alignment);
    capacity_ = bytes;
  }

 private:
  struct alignas(block_alignment) Line {
    std::array<std::byte, block_alignment> bytes;
  };

  std::unique_ptr<Line[]> lines_;
  std::uint64_t capacity_ = 0;
};

}  // namespace sluice::stream
