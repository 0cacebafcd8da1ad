#include "dataplane/rdma/served_memory.hpp"

#include <sys/mman.h>

#include "dataplane/common/system.hpp"

namespace sluice::rdma {
namespace {

// Ample for the reads that a live reader has in flight. One that has been frozen for long closes
// its endpoint before it lets them go on.
constexpr std::chrono::seconds lingering_time{2};

}  // namespace

Alias::Alias(const sluice_memory& memory) : start_(nullptr, Unmap{memory.length}) {
  void* start = mmap(nullptr, memory.length, PROT_READ | PROT_WRITE, MAP_SHARED, memory.fd, 0);
  if (start == MAP_FAILED) throw dataplane::system_failure("mmap");
  start_.reset(static_cast<std::byte*>(start));
}

// If either call fails the pages merely stay.
void Alias::Unmap::operator()(std::byte* start) const noexcept { munmap(start, size); }

void Alias::seal() noexcept {
  static_cast<void>(mmap(start_.get(), bytes().size(), PROT_NONE,
                         MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

void RetiredAliases::retire(List& aliases) noexcept {
  for (Entry& entry : aliases) entry.seal_at = Clock::now() + lingering_time;
  lingering_.splice(lingering_.end(), aliases);
}

void RetiredAliases::seal_expired() noexcept {
  while (!lingering_.empty() && lingering_.front().seal_at < Clock::now()) {
    lingering_.front().alias.seal();
    sealed_.splice(sealed_.end(), lingering_, lingering_.begin());
  }
}

}  // namespace sluice::rdma
