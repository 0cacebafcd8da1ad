#include "dataplane/rdma/served_memory.hpp"

#include <sys/mman.h>

#include "dataplane/common/system.hpp"

namespace sluice::rdma {
namespace {

// Ample for the reads that a live reader has in flight. One that has been frozen for long closes
// its endpoint before it lets them go on.
constexpr std::chrono::seconds lingering_time{2};

}  // namespace

Alias::Alias(const sluice_memory& memory, bool reserve) : reserve_(reserve) {
  void* start = mmap(nullptr, memory.length, PROT_READ | PROT_WRITE, MAP_SHARED, memory.fd, 0);
  if (start == MAP_FAILED) throw dataplane::system_failure("mmap");
  bytes_ = {static_cast<std::byte*>(start), memory.length};
}

// If either call fails, the pages merely stay.
Alias::~Alias() {
  constexpr int in_place = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  if (reserve_)
    static_cast<void>(mmap(bytes_.data(), bytes_.size(), PROT_NONE, in_place, -1, 0));
  else
    munmap(bytes_.data(), bytes_.size());
}

void LingeringAliases::adopt(std::list<Alias>& aliases) noexcept {
  for (Alias& alias : aliases) alias.expiry_ = Clock::now() + lingering_time;
  aliases_.splice(aliases_.end(), aliases);
}

void LingeringAliases::drop_expired() noexcept {
  while (!aliases_.empty() && aliases_.front().expiry_ < Clock::now()) aliases_.pop_front();
}

}  // namespace sluice::rdma
