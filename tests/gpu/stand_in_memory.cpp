// The stand-in's memory and copies.
#include <sys/mman.h>

#include <cstring>
#include <fstream>

#include "tests/gpu/stand_in_state.hpp"

namespace sluice::stream::gpu::cuda::stand_in {
namespace {

Address map_pages(std::size_t size, int protection) {
  void* start = mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(start != MAP_FAILED, invalid_value);
  return reinterpret_cast<Address>(start);
}

void unmap_pages(Address start, std::size_t size) {
  if (munmap(reinterpret_cast<void*>(start), size) != 0) misuse("munmap failed");
}

// As "rw-s", or empty if they are not all in one mapping.
std::string permissions_of(Address start, std::size_t size) {
  std::ifstream maps("/proc/self/maps");
  Address low = 0;
  Address high = 0;
  char dash = 0;
  for (std::string permissions; maps >> std::hex >> low >> dash >> high >> permissions;
       maps.ignore(4096, '\n'))
    if (low <= start && start + size <= high) return permissions;
  return {};
}

Address allocate(State& all, std::size_t size, Allocation kind) {
  const Address start = map_pages(size, PROT_NONE);
  kind.size = size;
  kind.bytes.assign(size, poison);
  all.allocations.emplace(start, std::move(kind));
  return start;
}

void unregister(State& all, Address start) {
  const auto found = all.registrations.find(start);
  require(found != all.registrations.end(), not_registered);
  if (found->second.users.use_count() > 1) misuse("memory is unpinned under a pending copy");
  if (!permissions_of(start, found->second.size).starts_with('r'))
    misuse("memory was unmapped while it was pinned");
  all.registrations.erase(found);
}

// One side of a copy.
struct End {
  End(State& all, const CopySide& side, const Copy3D& box, bool is_written)
      : start(side.memory_type == host_memory ? reinterpret_cast<Address>(side.host) : side.device),
        row(side.pitch),
        slice(side.pitch * side.height),
        is_on_device(range_with(all.allocations, start) != nullptr) {
    require(side.x == 0 && side.y == 0 && side.z == 0 && side.level == 0 && !side.reserved,
            not_supported);
    require(side.pitch >= box.width && side.height >= box.height, invalid_value);
    require(side.memory_type == unified_memory ||
                side.memory_type == (is_on_device ? device_memory : host_memory),
            invalid_value);
    const Address end = start + (box.depth - 1) * slice + (box.height - 1) * row + box.width;
    if (const auto* allocation = range_with(all.allocations, start)) {
      require(end <= allocation->first + allocation->second.size, invalid_value);
      return;
    }
    const auto* pinned = range_with(all.registrations, start);
    require(pinned == range_with(all.registrations, end - 1), invalid_value);
    const char* kind = "pageable";
    if (pinned != nullptr) {
      const Registration& own = pinned->second;
      require(!is_written || (own.flags & register_read_only) == 0, invalid_value);
      pin = own.users;
      if (own.context == &all.current() || (own.flags & register_portable) != 0)
        kind = own.is_shared ? "shared" : "private";
    }
    all.counts[kind] += box.width * box.height * box.depth;
  }

  [[nodiscard]] std::byte* bytes() const {
    if (!is_on_device) return reinterpret_cast<std::byte*>(start);
    auto* allocation = range_with(state().allocations, start);
    if (allocation == nullptr) misuse("device memory was freed under a pending copy");
    return &allocation->second.bytes[start - allocation->first];
  }

  Address start;
  std::size_t row;
  std::size_t slice;
  bool is_on_device;
  std::shared_ptr<int> pin;
};

void queue_copy(State& all, const Copy3D& box, Stream stream) {
  all.current();
  require(box.width > 0 && box.height > 0 && box.depth > 0, invalid_value);
  const End from(all, box.from, box, /*is_written=*/false);
  const End to(all, box.to, box, /*is_written=*/true);
  require(from.is_on_device != to.is_on_device, not_supported);
  const auto write_rows = [box, from, to](const std::byte* source) {
    std::byte* const target = to.bytes();
    for (std::size_t z = 0; z < box.depth; ++z)
      for (std::size_t y = 0; y < box.height; ++y)
        if (std::byte* row = target + z * to.slice + y * to.row; source != nullptr)
          std::memcpy(row, source + z * from.slice + y * from.row, box.width);
        else
          std::memset(row, static_cast<int>(poison), box.width);
  };
  // Whoever looks before waiting must not find the last step's bytes, which may be the same.
  if (!to.is_on_device) write_rows(nullptr);
  all.queue(stream)->work.emplace_back([write_rows, from] { write_rows(from.bytes()); });
}

CopySide on_host(const void* start, std::size_t size) {
  return {.memory_type = host_memory, .host = start, .pitch = size, .height = 1};
}

CopySide on_device(Address start, std::size_t size) {
  return {.memory_type = device_memory, .device = start, .pitch = size, .height = 1};
}

}  // namespace

extern "C" {

Result cuMemAlloc_v2(Address* start, std::size_t size) {
  return serve(__func__,
               [&](State& all) { *start = allocate(all, size, {.context = &all.current()}); });
}

Result cuMemAllocManaged(Address* start, std::size_t size, unsigned /*flags*/) {
  return serve(__func__, [&](State& all) {
    *start = allocate(all, size, {.context = &all.current(), .is_managed = true});
  });
}

Result cuMemAllocAsync(Address* start, std::size_t size, Stream stream) {
  return serve(__func__, [&](State& all) {
    *start = allocate(all, size, {.context = all.queue(stream)->context, .is_from_pool = true});
  });
}

Result cuMemFree_v2(Address start) {
  return serve(__func__, [&](State& all) {
    const auto freed = all.allocations.extract(start);
    require(!freed.empty(), invalid_value);
    unmap_pages(start, freed.mapped().size);
  });
}

Result cuMemAllocHost_v2(void** start, std::size_t size) {
  return serve(__func__, [&](State& all) {
    const Registration registration{size, &all.current(), register_portable, false};
    const Address pages = map_pages(size, PROT_READ | PROT_WRITE);
    all.registrations.emplace(pages, registration);
    *start = reinterpret_cast<void*>(pages);
  });
}

Result cuMemFreeHost(void* start) {
  return serve(__func__, [&](State& all) {
    const auto freed = all.registrations.extract(reinterpret_cast<Address>(start));
    require(!freed.empty(), invalid_value);
    unmap_pages(freed.key(), freed.mapped().size);
  });
}

Result cuMemHostRegister_v2(void* pages, std::size_t size, unsigned flags) {
  return serve(__func__, [&](State& all) {
    const auto start = reinterpret_cast<Address>(pages);
    const std::string permissions = permissions_of(start, size);
    require(permissions.starts_with((flags & register_read_only) != 0 ? "r" : "rw"), invalid_value);
    const bool is_shared = permissions.ends_with('s');
    require(!is_shared || !all.pins_only_private, not_supported);
    require(range_with(all.registrations, start) == nullptr &&
                all.registrations.lower_bound(start) == all.registrations.lower_bound(start + size),
            already_registered);
    all.registrations.emplace(start, Registration{size, &all.current(), flags, is_shared});
  });
}

Result cuMemHostUnregister(void* pages) {
  return serve(__func__, [&](State& all) {
    all.current();
    unregister(all, reinterpret_cast<Address>(pages));
  });
}

Result cuPointerGetAttributes(unsigned count, unsigned* names, void** values, Address address) {
  return serve(__func__, [&](State& all) {
    const auto* allocation = range_with(all.allocations, address);
    const auto* pinned = range_with(all.registrations, address);
    DeviceContext* context = pinned != nullptr ? pinned->second.context : nullptr;
    if (allocation != nullptr) context = allocation->second.context;
    for (unsigned i = 0; i < count; ++i) switch (names[i]) {
        case attribute_context:
          *static_cast<Context*>(values[i]) =
              allocation != nullptr && allocation->second.is_from_pool ? nullptr : context;
          break;
        case attribute_memory_type:
          *static_cast<unsigned*>(values[i]) = allocation ? device_memory
                                               : pinned   ? host_memory
                                                          : 0;
          break;
        case attribute_is_managed:
          *static_cast<unsigned*>(values[i]) = allocation && allocation->second.is_managed;
          break;
        case attribute_device:
          *static_cast<int*>(values[i]) = context != nullptr ? context->device : -2;
          break;
        default:
          require(false, invalid_value);
      }
  });
}

Result cuMemcpyDtoHAsync_v2(void* to, Address from, std::size_t size, Stream stream) {
  return serve(__func__, [&](State& all) {
    queue_copy(all, {on_device(from, size), on_host(to, size), size, 1, 1}, stream);
  });
}

Result cuMemcpyHtoDAsync_v2(Address to, const void* from, std::size_t size, Stream stream) {
  return serve(__func__, [&](State& all) {
    queue_copy(all, {on_host(from, size), on_device(to, size), size, 1, 1}, stream);
  });
}

Result cuMemcpy3DAsync_v2(const Copy3D* box, Stream stream) {
  return serve(__func__, [&](State& all) {
    require(box->from.pitch <= INT32_MAX && box->to.pitch <= INT32_MAX, invalid_value);
    queue_copy(all, *box, stream);
  });
}

}  // extern "C"

}  // namespace sluice::stream::gpu::cuda::stand_in
