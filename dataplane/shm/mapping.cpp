#include "dataplane/shm/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "dataplane/connection/socket.hpp"

namespace sluice::dataplane::shm {
namespace {

// The writer's huge pages stay huge here only at an address that is aligned like them.
constexpr std::size_t huge_page = std::size_t{2} << 20;

// Beyond this, filling the page tables would hold up one poll for too long, perhaps for the sake of
// a thin slice. Such a region's pages fault in when first used, and that too happens only once.
constexpr std::size_t populate_up_to = std::size_t{256} << 20;

void* map_or_throw(void* address, std::size_t size, int protection, int flags, int fd) {
  void* const start = mmap(address, size, protection, flags, fd, 0);
  if (start != MAP_FAILED) return start;
  const int error = errno;
  throw system_failure("mmap of " + std::to_string(size) + " bytes", error);
}

}  // namespace

void require_sealed(int memfd, std::uint64_t length) {
  const int seals = fcntl(memfd, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0)
    throw Failure(SLUICE_INVALID, "the region's file is not a memfd sealed against shrinking");
  struct stat status {};
  checked(fstat(memfd, &status), "fstat");
  if (static_cast<std::uint64_t>(status.st_size) < length)
    throw Failure(SLUICE_INVALID, "the region's memfd is shorter than the region");
}

// Unmapping the whole of one's own mappings splits none, and so cannot fail.
void Mapping::Unmapper::operator()(void* start) const noexcept { munmap(start, size); }

Mapping::Mapping(int memfd, std::uint64_t length) {
  require_sealed(memfd, length);
  const std::size_t alignment = length >= huge_page ? huge_page : 1;
  std::size_t room = length + alignment - 1;
  void* start = map_or_throw(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  reservation_ = {start, {room}};
  std::align(alignment, length, start, room);
  const int flags = MAP_SHARED | MAP_FIXED | (length <= populate_up_to ? MAP_POPULATE : 0);
  bytes_ = {static_cast<std::byte*>(map_or_throw(start, length, PROT_READ, flags, memfd)), length};
  base::withhold_from_children(bytes_);
}

}  // namespace sluice::dataplane::shm
