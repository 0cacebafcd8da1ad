#include "dataplane/rdma/serve/served_memory.hpp"

#include "dataplane/common/failure.hpp"

namespace sluice::rdma {
namespace {

// Ample for the reads that a live reader has in flight. One that has been frozen for long closes
// its endpoint before it lets them go on.
constexpr std::chrono::seconds lingering_time{2};

}  // namespace

SecondMapping::SecondMapping(const sluice_memory& memory, bool reserve) try
    : mapping_(base::Mapping::second_of({static_cast<std::byte*>(memory.address), memory.length})),
      reserve_(reserve) {
} catch (const base::SystemError& error) {
  throw dataplane::to_failure(error);
}

ServedMemory::ServedMemory(FabricEndpoint& endpoint)
    : endpoint_(endpoint), keeps_all_(endpoint.has(Quirk::serves_closed_key)) {}

ServedMemory::Handle ServedMemory::add(const sluice_memory& memory) {
  std::list<Entry> newcomer(1);
  const auto entry = newcomer.begin();
  std::span bytes(static_cast<std::byte*>(memory.address), memory.length);
  const bool caches = endpoint_.has(Quirk::always_caches_by_address);
  if (memory.fd >= 0 && (caches || !endpoint_.nic_serves_reads()))
    bytes = entry->second_mapping.emplace(memory, keeps_all_ || caches).bytes();
  entry->registration = endpoint_.register_memory(bytes, FI_REMOTE_READ);
  registered_.splice(registered_.end(), newcomer);
  return entry;
}

void ServedMemory::remove(Handle entry, bool may_be_read) noexcept {
  if (!entry->second_mapping || endpoint_.nic_serves_reads()) {
    registered_.erase(entry);
    return;
  }
  if (!keeps_all_ && !endpoint_.has(Quirk::crashes_on_closed_key)) entry->registration = {};
  if (!may_be_read) entry->second_mapping->blank();
  if (keeps_all_) return;
  entry->expiry = Clock::now() + lingering_time;
  lingering_.splice(lingering_.end(), registered_, entry);
}

void ServedMemory::drop_expired() noexcept {
  while (!lingering_.empty() && lingering_.front().expiry < Clock::now()) lingering_.pop_front();
}

}  // namespace sluice::rdma
