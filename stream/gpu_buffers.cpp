#include <sluice/gpu.hpp>

#include "stream/gpu/copier.hpp"
#include "stream/gpu/locate.hpp"
#include "stream/model/checks.hpp"

namespace sluice {

bool is_gpu_memory(const void* address) {
  return address != nullptr && stream::gpu::locate(address, nullptr).has_value();
}

void copy_elements(const CopyRequest& request, std::span<const std::byte> from,
                   std::span<std::byte> to) try {
  namespace gpu = stream::gpu;
  if (!stream::is_valid(request.type))
    fail(ErrorCode::invalid_argument, "there are no {} elements of {} bytes",
         to_string(request.type), request.type.size);
  stream::require_buffer("from", request.count, request.type, request.from, from.size());
  stream::require_buffer("to", request.count, request.type, request.to, to.size());
  if (volume(request.count) == 0) return;

  gpu::Tile tile(request.type.size, {});
  tile.axes.resize(request.count.size());
  auto dense = static_cast<std::int64_t>(request.type.size);
  for (std::size_t axis = tile.axes.size(); axis-- > 0;) {
    const auto stride = [&](const MemoryLayout& memory) {
      return memory.strides.empty() ? dense : memory.strides[axis];
    };
    tile.axes[axis] = {request.count[axis], stride(request.from), stride(request.to)};
    dense *= static_cast<std::int64_t>(request.count[axis]);
  }
  tile.run = simplify(tile.axes, 0, tile.run);

  const std::byte* first = from.data() + request.from.offset;
  std::byte* target = to.data() + request.to.offset;
  const std::optional<gpu::Place> source = gpu::locate(first, request.gpu_stream);
  const std::optional<gpu::Place> destination = gpu::locate(target, request.gpu_stream);
  if (source && destination)
    fail(ErrorCode::invalid_argument, "copy_elements: both buffers are in GPU memory");
  if (!source && !destination) return copy_strided(target, first, tile.run, tile.axes);
  gpu::Chunks chunks;
  gpu::Copier copier(source ? *source : *destination,
                     source ? gpu::Direction::to_host : gpu::Direction::to_gpu, chunks);
  copier.copy(target, first, std::move(tile), /*host_is_pinned=*/false);
  copier.finish();
} catch (const std::exception&) {
  throw current_error();
}

}  // namespace sluice
