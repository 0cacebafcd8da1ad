// Strided copies between the host and a GPU. One that the device can make by itself is a DMA, or a
// few. Any other goes through pinned chunks, and the processor copies one while another travels.
#pragma once

#include <array>

#include "stream/gpu/pin.hpp"
#include "stream/gpu/tile.hpp"

namespace sluice::stream::gpu {

// Kept from one Copier to the next. Each is made on first need.
using Chunks = std::array<std::unique_ptr<PinnedChunk>, 3>;

// Like its Queue, it lives within one call of the program's, and leaves no copy pending.
class Copier {
 public:
  Copier(const Place& place, Direction direction, Chunks& chunks);

  Queue& queue() { return *queue_; }
  // Both buffers are borrowed until finish, or in the direction to_gpu, until a later mark.
  void copy(std::byte* to, const std::byte* from, Tile tile, bool host_is_pinned);
  void finish();

 private:
  // What a chunk is in use for.
  struct Use {
    Queue::Mark mark = 0;
    std::byte* to = nullptr;
    std::optional<Tile> unpacking{};
  };

  [[nodiscard]] bool goes_directly(const Tile& tile, bool host_is_pinned) const;
  void transfer(std::byte* to, const std::byte* from, const Tile& tile);
  void copy_through_chunk(std::byte* to, const std::byte* from, const Tile& part);
  void vacate(std::size_t chunk);

  std::unique_ptr<Queue> queue_;
  Direction direction_;
  Side gpu_side_;
  Chunks& chunks_;
  std::array<Use, std::tuple_size_v<Chunks>> uses_;
  std::size_t turn_ = 0;
};

}  // namespace sluice::stream::gpu
