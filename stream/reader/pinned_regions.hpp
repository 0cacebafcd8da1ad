// The writer's regions that this rank has pinned, so that a GPU reads them where they lie.
#pragma once

#include <map>

#include "base/system_error.hpp"
#include "stream/gpu/pin.hpp"
#include "stream/transport/remote_region.hpp"

namespace sluice::stream {

class PinnedRegions {
 public:
  // For a copy of `bytes` out of a mapped region: its start in pinned memory, or null. Pinning
  // costs by the region's size, so it waits until more than that has been copied. A region that is
  // read only once, however large, is thus never pinned.
  const std::byte* pinned(const RemoteRegionPtr& region, std::uint64_t bytes, gpu::Queue& queue) {
    Entry& entry = entries_[region];
    const std::uint64_t size = region->description().size();
    if (entry.copied <= size && (entry.copied += bytes) > size) try {
        // A plane unmaps when it must, and the driver would go on taking those addresses for these
        // pages. A second mapping lasts as long as its pin.
        entry.mapping = Mapping::second_of({const_cast<std::byte*>(region->memory()), size});
        entry.pin.emplace(entry.mapping.bytes(), gpu::Access::read_only);
      } catch (const SystemError&) {
        // Not all that a plane maps can be mapped again.
      }
    return entry.pin && entry.pin->hold(queue) ? entry.mapping.bytes().data() : nullptr;
  }

  // Lets go of those that the writer has dropped.
  void drop_forgotten() {
    std::erase_if(entries_, [](const auto& entry) { return entry.first.expired(); });
  }

 private:
  struct Entry {
    std::uint64_t copied = 0;
    Mapping mapping;
    std::optional<gpu::Pin> pin;
  };

  std::map<std::weak_ptr<RemoteRegion>, Entry, std::owner_less<>> entries_;
};

}  // namespace sluice::stream
