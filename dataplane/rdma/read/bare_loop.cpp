#include "dataplane/rdma/read/bare_loop.hpp"

#include <rdma/fi_rma.h>

#include <algorithm>
#include <array>

#include "dataplane/rdma/fabric/doorbell.hpp"
#include "dataplane/rdma/fabric/fabric_buffer.hpp"
#include "dataplane/rdma/fabric/hang_up.hpp"

namespace sluice::rdma {
namespace {

// Members are in the order that lets a failure unwind with reads in flight.
class BareLoop {
 public:
  BareLoop(const std::shared_ptr<Domain>& domain, const WriterAddress& writer,
           const RemoteKey& region, std::uint64_t length)
      : writer_(writer),
        region_(region),
        piece_(std::min<std::uint64_t>(
            {4 * base::MiB, writer.longest_read, domain->info().ep_attr->max_msg_size})),
        destination_(*domain, length),
        endpoint_(domain, SLUICE_ROLE_READER),
        address_(endpoint_.resolve(writer.name)) {
    std::ranges::fill(destination_.bytes(), std::byte{});
    if (domain->demands(FI_MR_LOCAL))
      landing_ = endpoint_.register_memory(destination_.bytes(), FI_READ);
    for (fi_context2& context : contexts_) idle_.push_back(&context);
  }
  BareLoop(const BareLoop&) = delete;
  BareLoop& operator=(const BareLoop&) = delete;
  ~BareLoop() {
    if (idle_.size() < contexts_.size()) hang_up(endpoint_);
    endpoint_.stop();
  }

  void read(std::uint32_t times, std::chrono::milliseconds patience) {
    const std::uint64_t total = destination_.bytes().size() * times;
    Clock::time_point last_progress = Clock::now();
    for (std::uint64_t posted = 0; posted < total || idle_.size() < contexts_.size();) {
      if (posted < total && !idle_.empty()) posted += post(posted % destination_.bytes().size());
      const Clock::time_point now = Clock::now();
      if (collect()) last_progress = now;
      if (writer_.wants_doorbell && now - last_ring_ >= ring_interval && ring(endpoint_, address_))
        last_ring_ = now;
      if (now - last_progress > patience) throw CallFailure("fi_read", FI_ETIMEDOUT);
    }
  }

 private:
  // Returns how much it has asked for.
  std::uint64_t post(std::uint64_t offset) {
    const std::uint64_t size = std::min(piece_, destination_.bytes().size() - offset);
    const ssize_t result =
        fi_read(endpoint_.handle(), &destination_.bytes()[offset], size, landing_.descriptor,
                address_, region_.base + offset, region_.key, idle_.back());
    if (result == -FI_EAGAIN) return 0;
    check(result, "fi_read");
    idle_.pop_back();
    return size;
  }

  bool collect() {
    const std::span<const FabricEvent> events = endpoint_.poll();
    for (const FabricEvent& event : events) {
      if (!event.error.empty()) throw CallFailure("fi_read", FI_EIO, event.error);
      idle_.push_back(event.context);
    }
    return !events.empty();
  }

  const WriterAddress& writer_;
  RemoteKey region_;
  std::uint64_t piece_;
  FabricBuffer destination_;
  std::array<fi_context2, 4> contexts_{};
  std::vector<void*> idle_;
  FabricEndpoint endpoint_;
  fi_addr_t address_;
  MemoryRegion landing_;
  Clock::time_point last_ring_;
};

}  // namespace

double time_bare_loop(const std::shared_ptr<Domain>& domain, const WriterAddress& writer,
                      const RemoteKey& region, std::uint64_t length, std::uint32_t times,
                      std::chrono::milliseconds patience) {
  if (length == 0) return 0;
  BareLoop loop(domain, writer, region, length);
  loop.read(1, patience);
  const Clock::time_point start = Clock::now();
  loop.read(times, patience);
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace sluice::rdma
