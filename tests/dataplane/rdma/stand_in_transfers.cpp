// The stand-in's reads, messages and completions.
#include <rdma/fi_rma.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstring>

#include "tests/dataplane/rdma/stand_in_objects.hpp"

namespace sluice::test::fake {
namespace {

constexpr std::byte scribble{0x5c};
constexpr int attempts_to_connect = 3;

// The part of an operation's context that belongs to the provider.
std::span<std::byte> scratch_of(const Endpoint& endpoint, void* context) {
  const std::uint64_t mode = endpoint.domain->device.mode;
  const std::size_t size = (mode & FI_CONTEXT2) != 0  ? sizeof(fi_context2)
                           : (mode & FI_CONTEXT) != 0 ? sizeof(fi_context)
                                                      : 0;
  return {static_cast<std::byte*>(context), size};
}

void complete(Endpoint& endpoint, void* context, std::uint64_t flags, int error = 0) {
  Queue& queue = *endpoint.queue;
  rule(queue.entries.size() < queue.capacity, "a completion queue has room for every operation");
  queue.entries.push_back(
      {.op_context = context, .flags = flags, .err = error, .prov_errno = error});
  queue.wake();
}

bool holds(const Region& region, std::uintptr_t address, std::size_t size) {
  const std::uintptr_t offset = address - reinterpret_cast<std::uintptr_t>(region.memory.data());
  return offset <= region.memory.size() && size <= region.memory.size() - offset;
}

// Returns the read's error, or 0.
int move_bytes(const Read& read, const Endpoint& target) {
  if (read.reader->job != target.job) {
    rule(!target.domain->device.provider.starts_with("psm"), "PSM aborts on reaching another job");
    return FI_ENOTCONN;
  }
  const auto found = std::ranges::find(target.domain->regions, read.key, &Region::true_key);
  if (found == target.domain->regions.end()) return FI_EACCES;
  const Region& region = **found;
  const std::uintptr_t address =
      read.address + (target.domain->demands(FI_MR_VIRT_ADDR)
                          ? 0
                          : reinterpret_cast<std::uintptr_t>(region.memory.data()));
  if (!rule(region.enabled && region.access == FI_REMOTE_READ, "a source is open to reads") ||
      !rule(holds(region, address, read.destination.size()),
            "a read lies in its region, by address or by offset as mr_mode says"))
    return FI_EACCES;
  std::memcpy(read.destination.data(), reinterpret_cast<void*>(address), read.destination.size());
  return 0;
}

// True if the read is over. One whose target is gone stays silent, as on most providers.
bool serve(const Read& read, const Endpoint& polled) {
  const auto target = world.endpoints.find(read.target);
  if (target == world.endpoints.end()) return false;
  if (&polled != (polled.domain->device.nic_serves_reads ? read.reader : target->second))
    return false;
  int error = read.fate == Fate::failed ? FI_EIO : read.fate == Fate::failed_unnamed ? -FI_EIO : 0;
  if (read.fate == Fate::delivered || read.fate == Fate::lost)
    error = move_bytes(read, *target->second);
  // It writes again at each poll, until the close.
  if (read.fate == Fate::lost || !read.reader->completes_reads) return false;
  const std::span<std::byte> scratch = scratch_of(*read.reader, read.context);
  rule(std::ranges::count(scratch, scribble) == std::ssize(scratch),
       "a context is left alone until its completion");
  complete(*read.reader, error < 0 ? nullptr : read.context, FI_RMA | FI_READ, error);
  return true;
}

ssize_t post_read(fid_ep* handle, void* destination, std::size_t size, void* descriptor,
                  fi_addr_t peer, std::uint64_t address, std::uint64_t key, void* context) {
  const std::lock_guard lock(world_mutex);
  auto& reader = *static_cast<Endpoint*>(handle);
  const Domain& domain = *reader.domain;
  if (domain.fails("fi_read")) return -domain.device.error;
  const auto landing = std::ranges::find(domain.regions, descriptor);
  const bool registered = landing != domain.regions.end() && (*landing)->enabled &&
                          holds(**landing, reinterpret_cast<std::uintptr_t>(destination), size);
  if (!rule(size > 0 && size <= domain.device.longest_read, "a read fits max_msg_size") ||
      !rule(reader.in_flight < domain.device.queue, "reads in flight fit the transmit queue") ||
      !rule(registered || (descriptor == nullptr && !domain.demands(FI_MR_LOCAL)),
            "FI_MR_LOCAL has a descriptor that covers the destination") ||
      !rule(context != nullptr && std::ranges::count(world.reads, context, &Read::context) == 0,
            "each read has a context of its own"))
    return -FI_EINVAL;

  const std::uint16_t target_id = reader.table->endpoints.at(peer);
  const auto target = world.endpoints.find(target_id);
  if (target == world.endpoints.end() || ++reader.attempts[target_id] < attempts_to_connect)
    return -FI_EAGAIN;
  reader.has_unread_credit |= domain.device.provider == "verbs;ofi_rxm" &&
                              reader.attempts[target_id] == attempts_to_connect;
  const Fate fate =
      world.fate({target->second->domain->device.domain, target_id == reader.id, size});
  if (fate == Fate::refused) return -FI_EAGAIN;

  std::ranges::fill(scratch_of(reader, context), scribble);
  world.reads.push_back({&reader,
                         target_id,
                         {static_cast<std::byte*>(destination), size},
                         registered ? *landing : nullptr,
                         address,
                         key,
                         context,
                         fate});
  world.tally.destinations.push_back(destination);
  world.tally.most_reads_in_flight = std::max(world.tally.most_reads_in_flight, ++reader.in_flight);
  (domain.device.nic_serves_reads ? reader : *target->second).queue->wake();
  return 0;
}

ssize_t post_receive(fid_ep* handle, void* /*buffer*/, std::size_t /*size*/, void* /*descriptor*/,
                     fi_addr_t /*peer*/, void* context) {
  const std::lock_guard lock(world_mutex);
  auto& endpoint = *static_cast<Endpoint*>(handle);
  rule(std::ranges::count(endpoint.receives, context) == 0,
       "each receive has a context of its own");
  std::ranges::fill(scratch_of(endpoint, context), scribble);
  endpoint.receives.push_back(context);
  return 0;
}

ssize_t inject(fid_ep* handle, const void* /*buffer*/, std::size_t /*size*/, fi_addr_t peer) {
  const std::lock_guard lock(world_mutex);
  const auto found =
      world.endpoints.find(static_cast<Endpoint*>(handle)->table->endpoints.at(peer));
  if (found == world.endpoints.end() || found->second->receives.empty()) return -FI_EAGAIN;
  Endpoint& target = *found->second;
  complete(target, target.receives.front(), FI_MSG | FI_RECV);
  target.receives.pop_front();
  ++world.tally.messages;
  return 0;
}

fi_cq_err_entry take(Queue& queue) {
  const fi_cq_err_entry entry = queue.entries.front();
  queue.entries.pop_front();
  if ((entry.flags & FI_READ) != 0) --queue.endpoint->in_flight;
  return entry;
}

ssize_t read_queue(fid_cq* handle, void* out, std::size_t capacity) {
  const std::lock_guard lock(world_mutex);
  auto& queue = *static_cast<Queue*>(handle);
  if (queue.domain->fails("fi_cq_read")) return -queue.domain->device.error;
  queue.endpoint->has_unread_credit = false;
  // Backwards, because completions come in no particular order.
  for (auto read = world.reads.end(); read != world.reads.begin();)
    if (serve(*--read, *queue.endpoint)) read = world.reads.erase(read);
  std::size_t count = 0;
  while (count < capacity && !queue.entries.empty() && queue.entries.front().err == 0)
    static_cast<fi_cq_entry*>(out)[count++] = {take(queue).op_context};
  if (count > 0) return static_cast<ssize_t>(count);
  return queue.entries.empty() ? -FI_EAGAIN : -FI_EAVAIL;
}

ssize_t read_error(fid_cq* handle, fi_cq_err_entry* out, std::uint64_t /*flags*/) {
  const std::lock_guard lock(world_mutex);
  rule(out->err_data_size == 0, "an error entry is zeroed before it is read");
  *out = take(*static_cast<Queue*>(handle));
  return 1;
}

ssize_t await_queue(fid_cq* handle, void* out, std::size_t capacity, const void* /*condition*/,
                    int /*timeout*/) {
  return read_queue(handle, out, capacity);
}

const char* explain_error(fid_cq* /*queue*/, int /*error*/, const void* /*data*/, char* /*text*/,
                          std::size_t /*size*/) {
  return "the stand-in's own words";
}

}  // namespace

void Queue::wake() const {
  if (descriptor >= 0) eventfd_write(descriptor, 1);
}

fi_ops_rma rma_operations{.size = sizeof rma_operations, .read = post_read};
fi_ops_msg message_operations{
    .size = sizeof message_operations, .recv = post_receive, .inject = inject};
fi_ops_cq queue_operations{.size = sizeof queue_operations,
                           .read = read_queue,
                           .readerr = read_error,
                           .sread = await_queue,
                           .strerror = explain_error};

}  // namespace sluice::test::fake
