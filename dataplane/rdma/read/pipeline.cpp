#include "dataplane/rdma/read/pipeline.hpp"

#include <rdma/fi_rma.h>

#include "dataplane/rdma/fabric/hang_up.hpp"

namespace sluice::rdma {
namespace {

// One writer's share, so that a few silent writers cannot take the whole queue.
constexpr std::size_t shares = 4;
// Copying this much costs less than registering it.
constexpr std::size_t bounce_size = 8 << 10;
constexpr std::size_t widest_window = 8 << 20;
// Two bytes this close have no unmapped page between them.
constexpr std::uintptr_t smallest_page = 4096;

std::uintptr_t address_value(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

bool covers(std::span<const std::byte> outer, std::span<const std::byte> inner) {
  return address_value(inner.data()) >= address_value(outer.data()) &&
         address_value(inner.data()) + inner.size() <= address_value(outer.data()) + outer.size();
}

// The destination of the read's next bytes, and those after it that are sure to be mapped with it.
std::span<std::byte> stretch_from(const HostRead& read, std::byte* start) {
  const std::uintptr_t first = address_value(start);
  std::uintptr_t end = first + read.segments[read.segment].length - read.offset;
  for (const sluice_segment& next : read.segments.subspan(read.segment + 1)) {
    if (next.length == 0) continue;
    const std::uintptr_t begin = address_value(next.destination);
    if (begin < end || begin - end >= smallest_page || end - first >= widest_window) break;
    end = begin + next.length;
  }
  return {start, std::min(end - first, widest_window)};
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

Pipeline::Pipeline(std::unique_ptr<FabricEndpoint> endpoint)
    : operations_(std::max<std::size_t>(1, endpoint->domain().info().tx_attr->size)),
      endpoint_(std::move(endpoint)),
      windows_(operations_.size()) {
  for (Operation& operation : operations_) idle_.push_back(&operation);
  if (!endpoint_->domain().demands(FI_MR_LOCAL)) return;
  bounce_memory_.resize(operations_.size() * bounce_size);
  bounce_ = endpoint_->register_memory(bounce_memory_, FI_READ);
}

Pipeline::~Pipeline() {
  if (idle_.size() < operations_.size()) hang_up(*endpoint_);
  endpoint_->stop();
}

Pipeline::PostResult Pipeline::post(RemoteWriter& writer) {
  const std::size_t share = std::max<std::size_t>(1, operations_.size() / shares);
  while (writer.unposted != writer.reads.end() && writer.in_flight < share &&
         writer.bytes_in_flight < writer.pace.most_bytes_in_flight()) {
    if (const PostResult result = post_one(writer); result != PostResult::posted) return result;
    if (writer.unposted->all_posted()) (writer.unposted++)->window.reset();
  }
  return PostResult::posted;
}

Pipeline::PostResult Pipeline::post_one(RemoteWriter& writer) {
  if (idle_.empty()) return PostResult::no_room;
  if (writer.address == FI_ADDR_NOTAVAIL) writer.address = address_of(writer.published);
  HostRead& read = *writer.unposted;
  read.all_posted();
  const sluice_segment& segment = read.segments[read.segment];
  const std::span destination(
      static_cast<std::byte*>(segment.destination) + read.offset,
      std::min<std::uint64_t>({segment.length - read.offset, writer.pace.longest_operation(),
                               writer.published.longest_read,
                               endpoint_->domain().info().ep_attr->max_msg_size}));

  Operation& operation = *idle_.back();
  const std::size_t index = &operation - operations_.data();
  std::byte* bounce = nullptr;
  void* descriptor = nullptr;
  if (endpoint_->domain().demands(FI_MR_LOCAL)) {
    const bool in_window = read.window && covers(read.window->memory, destination);
    if (!in_window && destination.size() <= bounce_size)
      bounce = &bounce_memory_[index * bounce_size];
    else if (!in_window && !open_window(read, destination))
      return PostResult::no_room;
    descriptor = (bounce != nullptr ? bounce_ : read.window->registration).descriptor;
  }

  const ssize_t result =
      fi_read(endpoint_->handle(), bounce != nullptr ? bounce : destination.data(),
              destination.size(), descriptor, writer.address,
              read.region.base + segment.offset + read.offset, read.region.key, &operation.context);
  if (result == -FI_EAGAIN) return PostResult::again;
  check(result, "fi_read");

  idle_.pop_back();
  operation.writer = &writer;
  operation.read = writer.unposted;
  operation.destination = destination;
  operation.bounce = bounce;
  if (bounce == nullptr) windows_[index] = read.window;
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

// False if locked memory has run out for now, and operations in flight will give some back.
bool Pipeline::open_window(HostRead& read, std::span<std::byte> destination) {
  read.window.reset();
  const std::span<std::byte> memory = stretch_from(read, destination.data());
  try {
    read.window =
        std::make_shared<Window>(Window{memory, endpoint_->register_memory(memory, FI_READ)});
    return true;
  } catch (const CallFailure& failure) {
    const auto is_open = [](const std::shared_ptr<Window>& window) { return window != nullptr; };
    if (failure.code() == FI_ENOMEM && std::ranges::any_of(windows_, is_open)) return false;
    throw;
  }
}

std::optional<Pipeline::Finished> Pipeline::finish(const FabricEvent& event) {
  // The context is the first member of an operation.
  const std::uintptr_t distance = address_value(event.context) - address_value(operations_.data());
  const std::size_t index = distance / sizeof(Operation);
  if (index >= operations_.size() || operations_[index].writer == nullptr) return std::nullopt;
  Operation& operation = operations_[index];
  if (operation.bounce != nullptr && event.error.empty())
    std::copy_n(operation.bounce, operation.destination.size(), operation.destination.data());
  RemoteWriter& writer = *std::exchange(operation.writer, nullptr);
  windows_[index].reset();
  idle_.push_back(&operation);
  --operation.read->in_flight;
  --writer.in_flight;
  writer.bytes_in_flight -= operation.destination.size();
  return Finished{writer, operation.read, operation.destination.size()};
}

}  // namespace sluice::rdma
