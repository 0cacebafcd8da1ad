// Brings bytes over a network to a GPU. They land in a ring of pinned chunks, and each chunk goes
// on to the device while later ones are still arriving.
#pragma once

#include "stream/gpu/copier.hpp"
#include "stream/reader/writer_session.hpp"

namespace sluice::stream {

// It lives as long as its copier.
class GpuPipeline {
  struct Part {
    std::byte* out;
    gpu::Legs legs;  // the engine borrows the axes of the first
  };

  struct Landing {
    Landing(gpu::Queue& queue, Router& own_router) : chunk(queue), router(own_router) {}
    ~Landing() { router.forget_destination(chunk.bytes().data()); }

    gpu::PinnedChunk chunk;
    Router& router;
    std::vector<Part> parts;
    std::uint64_t used = 0;
    TransferEngine::Ticket ticket = 0;
  };

  // With as much on its way as a link takes at once, there are two more for the device to empty.
  static constexpr std::size_t most_arriving = 16;
  static constexpr std::size_t ring_size = most_arriving + 2;

 public:
  using Await = FunctionRef<void(TransferEngine::Ticket)>;
  // Kept from one pipeline to the next. Each is made on first need.
  using Landings = std::array<std::unique_ptr<Landing>, ring_size>;

  GpuPipeline(WriterSession& session, Landings& landings, gpu::Copier& copier, Await await)
      : session_(session), landings_(landings), copier_(copier), await_(await) {}

  // `tile` is from the start of the region to `out`.
  void add(std::byte* out, const RemoteRegionPtr& region, const gpu::Tile& tile,
           std::uint64_t element_size);
  // Starts the reads that were added. It must come before anything else waits on the engine.
  void submit();
  // After submit. All that was added is then with the copier.
  void drain();

 private:
  Landing& room_for(std::uint64_t bytes);
  void pass_on_oldest();

  WriterSession& session_;
  Landings& landings_;
  gpu::Copier& copier_;
  Await await_;
  std::array<gpu::Queue::Mark, ring_size> emptied_{};
  Landing* filling_ = nullptr;
  // Counts of chunks.
  std::size_t submitted_ = 0;
  std::size_t passed_on_ = 0;
};

}  // namespace sluice::stream
