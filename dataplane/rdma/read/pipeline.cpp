#include "dataplane/rdma/read/pipeline.hpp"

#include <rdma/fi_rma.h>

#include "dataplane/rdma/fabric/hang_up.hpp"

namespace sluice::rdma {
namespace {

// One writer's share, so that a few silent writers cannot take the whole queue.
constexpr std::size_t shares = 4;

std::uintptr_t address_value(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

bool covers(std::span<const std::byte> outer, std::span<const std::byte> inner) {
  return address_value(inner.data()) >= address_value(outer.data()) &&
         address_value(inner.data()) + inner.size() <= address_value(outer.data()) + outer.size();
}

// Whether no read may land in memory that the plane does not own.
bool lands_only_in_pool(const FabricEndpoint& endpoint) {
  return endpoint.has(Quirk::always_caches_by_address) ||
         endpoint.has(Quirk::close_waits_for_reads);
}

}  // namespace

bool HostRead::all_posted() {
  while (segment < segments.size() && offset == segments[segment].length) {
    ++segment;
    offset = 0;
  }
  return segment == segments.size();
}

void RemoteWriter::rewind() noexcept {
  for (HostRead& read : reads) read = {read.token, read.region, read.segments};
  address = FI_ADDR_NOTAVAIL;
  unposted = reads.begin();
  in_flight = 0;
  bytes_in_flight = 0;
}

Pipeline::Pipeline(std::unique_ptr<FabricEndpoint> endpoint, const Destinations& destinations)
    : operations_(std::max<std::size_t>(1, endpoint->domain().info().tx_attr->size)),
      endpoint_(std::move(endpoint)),
      destinations_(destinations) {
  for (Operation& operation : operations_) idle_.push_back(&operation);
  const bool must_register = endpoint_->domain().demands(FI_MR_LOCAL);
  if (must_register || lands_only_in_pool(*endpoint_)) pool_.emplace(endpoint_->domain());
  if (must_register) bounce_ = endpoint_->register_memory(pool_->bytes(), FI_READ);
}

Pipeline::~Pipeline() {
  if (!is_idle()) hang_up(*endpoint_);
  endpoint_->stop();
}

Pipeline::PostResult Pipeline::post(RemoteWriter& writer) {
  const std::size_t share = std::max<std::size_t>(1, operations_.size() / shares);
  while (writer.unposted != writer.reads.end() && writer.in_flight < share &&
         writer.bytes_in_flight < writer.pace.most_bytes_in_flight()) {
    if (const PostResult result = post_one(writer); result != PostResult::posted) return result;
    if (writer.unposted->all_posted()) ++writer.unposted;
  }
  return PostResult::posted;
}

Pipeline::PostResult Pipeline::post_one(RemoteWriter& writer) {
  if (idle_.empty()) return PostResult::no_room;
  if (writer.address == FI_ADDR_NOTAVAIL) writer.address = address_of(writer.published);
  HostRead& read = *writer.unposted;
  read.all_posted();
  const sluice_segment& segment = read.segments[read.segment];
  std::span destination(
      static_cast<std::byte*>(segment.destination) + read.offset,
      std::min<std::uint64_t>({segment.length - read.offset, writer.pace.longest_operation(),
                               writer.published.longest_read,
                               endpoint_->domain().info().ep_attr->max_msg_size}));

  Operation& operation = *idle_.back();
  const std::optional<void*> direct = descriptor_for(destination);
  std::byte* bounce = nullptr;
  if (!direct) {
    destination = destination.first(std::min(destination.size(), BouncePool::longest_piece));
    if (writer.bytes_in_flight < BouncePool::size / shares)
      bounce = pool_->take(destination.size());
    if (bounce == nullptr) return PostResult::no_room;
  }
  const ssize_t result =
      fi_read(endpoint_->handle(), bounce != nullptr ? bounce : destination.data(),
              destination.size(), direct.value_or(bounce_.descriptor), writer.address,
              read.region.base + segment.offset + read.offset, read.region.key, &operation.context);
  if (result < 0 && bounce != nullptr) pool_->give_back(bounce, destination.size());
  if (result == -FI_EAGAIN) return PostResult::again;
  check(result, "fi_read");

  idle_.pop_back();
  operation.is_posted = true;
  operation.writer = &writer;
  operation.read = writer.unposted;
  operation.destination = destination;
  operation.bounce = bounce;
  read.offset += destination.size();
  ++read.in_flight;
  ++writer.in_flight;
  writer.bytes_in_flight += destination.size();
  return PostResult::posted;
}

// Entries are never removed: that makes some providers contact a peer, which may be dead.
fi_addr_t Pipeline::address_of(const WriterAddress& writer) {
  if (const auto known = addresses_.find(writer.name); known != addresses_.end())
    return known->second;
  return addresses_.emplace(writer.name, endpoint_->resolve(writer.name)).first->second;
}

// Empty if the bytes must go through the pool. A destination is registered on its first use.
std::optional<void*> Pipeline::descriptor_for(std::span<const std::byte> destination) {
  if (!pool_) return nullptr;
  auto known = destinations_.upper_bound(destination.data());
  if (lands_only_in_pool(*endpoint_) || known == destinations_.begin()) return std::nullopt;
  --known;
  const std::span memory(const_cast<std::byte*>(known->first), known->second);
  if (!covers(memory, destination)) return std::nullopt;
  const auto [entry, is_new] = registered_.try_emplace(memory.data());
  try {
    if (is_new) entry->second = endpoint_->register_memory(memory, FI_READ);
  } catch (const CallFailure&) {
    // Locked memory has run out, and the pool needs no more.
  }
  return entry->second.handle ? std::optional(entry->second.descriptor) : std::nullopt;
}

std::optional<Pipeline::Finished> Pipeline::finish(const FabricEvent& event) {
  // The context is the first member of an operation.
  const std::uintptr_t distance = address_value(event.context) - address_value(operations_.data());
  const std::size_t index = distance / sizeof(Operation);
  if (index >= operations_.size() || !operations_[index].is_posted) return std::nullopt;

  Operation& operation = operations_[index];
  const std::span destination = operation.destination;
  RemoteWriter* const writer = std::exchange(operation.writer, nullptr);
  if (operation.bounce != nullptr) {
    if (writer != nullptr && event.error.empty())
      std::copy_n(operation.bounce, destination.size(), destination.data());
    pool_->give_back(operation.bounce, destination.size());
  }
  operation.is_posted = false;
  idle_.push_back(&operation);
  if (writer != nullptr) {
    --operation.read->in_flight;
    --writer->in_flight;
    writer->bytes_in_flight -= destination.size();
  }
  return Finished{writer, operation.read, destination.size()};
}

void Pipeline::disown(const RemoteWriter& writer) noexcept {
  for (Operation& operation : operations_)
    if (operation.writer == &writer) operation.writer = nullptr;
}

bool Pipeline::is_clogged() const {
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const Operation& operation : operations_) {
    if (!operation.is_posted || operation.writer != nullptr) continue;
    ++count;
    bytes += operation.destination.size();
  }
  return 2 * count > operations_.size() || 2 * bytes > BouncePool::size;
}

}  // namespace sluice::rdma
