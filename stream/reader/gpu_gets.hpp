// A reader rank's gets into GPU memory. No plane sees their addresses.
#pragma once

#include "stream/reader/gpu_pipeline.hpp"
#include "stream/reader/pinned_regions.hpp"
#include "stream/reader/read_ahead.hpp"

namespace sluice::stream {

// The engine must be stopped before this goes.
class GpuGets {
 public:
  struct Get {
    const Plan* plan;
    std::byte* out;
    const std::byte* landed;  // if it was read ahead
    gpu::Place place;
  };

  GpuGets(WriterSession& session, std::optional<ReadAhead>& read_ahead)
      : session_(session), read_ahead_(read_ahead) {}

  void add(const Get& get) { gets_.push_back(get); }
  [[nodiscard]] bool empty() const { return gets_.empty(); }
  // Returns how much was neither mapped nor read ahead. If it throws, the engine must be stopped.
  std::uint64_t complete(const Step& step, GpuPipeline::Await await);
  void clear() { gets_.clear(); }
  void end_step() { regions_.drop_forgotten(); }

 private:
  void map_regions(const Step& step, GpuPipeline::Await await);
  std::uint64_t fetch(const Step& step, const Get& get, gpu::Copier& copier, GpuPipeline& pipeline);
  void deliver(const Get& get, gpu::Copier& copier, GpuPipeline::Await await);
  // Null unless the piece was read ahead.
  ReadAhead* landed_by(const Get& get, const Piece& piece);

  WriterSession& session_;
  std::optional<ReadAhead>& read_ahead_;
  std::vector<Get> gets_;
  gpu::Chunks chunks_;
  GpuPipeline::Landings landings_;
  PinnedRegions regions_;
};

}  // namespace sluice::stream
