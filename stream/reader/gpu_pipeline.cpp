#include "stream/reader/gpu_pipeline.hpp"

namespace sluice::stream {

void GpuPipeline::add(std::byte* out, const RemoteRegionPtr& region, const gpu::Tile& tile,
                      std::uint64_t element_size) {
  gpu::for_each_part(tile, gpu::PinnedChunk::size, [&](const gpu::Tile& part) {
    Landing& landing = room_for(part.bytes());
    gpu::Legs& legs = landing.parts.emplace_back(Part{out, {part, &Axis::from}}).legs;
    legs.out.from = static_cast<std::int64_t>(landing.used);
    session_.engine().add(
        region, {static_cast<std::uint64_t>(legs.in.from), &landing.chunk.bytes()[landing.used],
                 legs.in.run, legs.in.axes, element_size});
    landing.used += round_up(part.bytes(), block_alignment);
  });
}

void GpuPipeline::submit() {
  if (filling_ == nullptr) return;
  TransferEngine& engine = session_.engine();
  std::exchange(filling_, nullptr)->ticket = engine.submit();
  ++submitted_;
  engine.progress(Clock::now());
  while (passed_on_ < submitted_ && (submitted_ - passed_on_ >= most_arriving ||
                                     engine.is_done(landings_[passed_on_ % ring_size]->ticket)))
    pass_on_oldest();
}

void GpuPipeline::drain() {
  while (passed_on_ < submitted_) pass_on_oldest();
}

GpuPipeline::Landing& GpuPipeline::room_for(std::uint64_t bytes) {
  if (filling_ != nullptr && filling_->used + bytes <= gpu::PinnedChunk::size) return *filling_;
  submit();
  const std::size_t index = submitted_ % ring_size;
  copier_.queue().wait_for(emptied_[index]);
  if (!landings_[index])
    landings_[index] = std::make_unique<Landing>(copier_.queue(), session_.router());
  filling_ = landings_[index].get();
  filling_->parts.clear();
  filling_->used = 0;
  session_.router().note_destination(filling_->chunk.bytes());
  return *filling_;
}

void GpuPipeline::pass_on_oldest() {
  const std::size_t index = passed_on_++ % ring_size;
  const Landing& landing = *landings_[index];
  await_(landing.ticket);
  for (const Part& part : landing.parts)
    copier_.copy(part.out, landing.chunk.bytes().data(), part.legs.out, /*host_is_pinned=*/true);
  emptied_[index] = copier_.queue().mark();
}

}  // namespace sluice::stream
