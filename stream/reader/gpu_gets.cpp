#include "stream/reader/gpu_gets.hpp"

namespace sluice::stream {

std::uint64_t GpuGets::complete(const Step& step, GpuPipeline::Await await) {
  map_regions(step, await);
  std::uint64_t fetched = 0;
  for (std::span<const Get> rest = gets_; !rest.empty();) {
    const gpu::Place& place = rest.front().place;
    const std::span<const Get> alike(rest.begin(), std::ranges::find_if(rest, [&](const Get& get) {
                                       return get.place != place;
                                     }));
    gpu::Copier copier(place, gpu::Direction::to_gpu, chunks_);
    GpuPipeline pipeline(session_, landings_, copier, await);
    for (const Get& get : alike) fetched += fetch(step, get, copier, pipeline);
    pipeline.submit();
    for (const Get& get : alike) deliver(get, copier, await);
    pipeline.drain();
    copier.finish();
    rest = rest.subspan(alike.size());
  }
  gets_.clear();
  return fetched;
}

// Left to itself, the engine would map a region and then copy from it with the processor.
void GpuGets::map_regions(const Step& step, GpuPipeline::Await await) {
  for (const Get& get : gets_)
    for (const Piece& piece : get.plan->pieces) {
      const Chunk& chunk = step.chunk(piece.writer_rank, piece.chunk, piece.block_end);
      RankRoutes& routes = chunk.region->attach(session_.router());
      routes.count(piece.bytes);
      if (landed_by(get, piece) != nullptr)
        routes.count_read_ahead(piece.bytes);
      else
        session_.engine().add_mapping(chunk.region);
    }
  await(session_.engine().submit());
}

std::uint64_t GpuGets::fetch(const Step& step, const Get& get, gpu::Copier& copier,
                             GpuPipeline& pipeline) {
  std::uint64_t bytes = 0;
  for (const Piece& piece : get.plan->pieces) {
    if (landed_by(get, piece) != nullptr) continue;
    const auto& [region, offset] = step.chunk(piece.writer_rank, piece.chunk, piece.block_end);
    gpu::Tile tile(piece.loops.run, get.plan->axes_of(piece.loops));
    tile.from = static_cast<std::int64_t>(offset + piece.from);
    tile.to = piece.to;
    if (const std::byte* mapped = region->memory()) {
      const std::byte* pinned = regions_.pinned(region, piece.bytes, copier.queue());
      copier.copy(get.out, pinned != nullptr ? pinned : mapped, std::move(tile), pinned != nullptr);
    } else {
      pipeline.add(get.out, region, tile, get.plan->element_size);
      bytes += piece.bytes;
    }
  }
  return bytes;
}

void GpuGets::deliver(const Get& get, gpu::Copier& copier, GpuPipeline::Await await) {
  for (std::size_t i = 0; i < get.plan->pieces.size(); ++i) {
    const Piece& piece = get.plan->pieces[i];
    ReadAhead* read_ahead = landed_by(get, piece);
    if (read_ahead == nullptr) continue;
    await(read_ahead->ticket());
    const Clock::time_point start = Clock::now();
    const DensePiece& dense = get.plan->dense_pieces[i];
    copier.copy(get.out + piece.to, get.landed + dense.from,
                {dense.loops.run, get.plan->axes_of(dense.loops)}, /*host_is_pinned=*/false);
    read_ahead->outcome().copy_time += Clock::now() - start;
  }
}

ReadAhead* GpuGets::landed_by(const Get& get, const Piece& piece) {
  return get.landed != nullptr && read_ahead_ && read_ahead_->covers(piece.writer_rank)
             ? &*read_ahead_
             : nullptr;
}

}  // namespace sluice::stream
