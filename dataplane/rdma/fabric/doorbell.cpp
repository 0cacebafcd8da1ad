#include "dataplane/rdma/fabric/doorbell.hpp"

#include <algorithm>

namespace sluice::rdma {

void Doorbell::listen(FabricEndpoint& endpoint, std::span<const FabricEvent> events) {
  for (const FabricEvent& event : events) {
    const auto receive = std::ranges::find_if(
        receives_, [&](const Receive& posted) { return &posted.context == event.context; });
    if (receive == receives_.end()) continue;
    receive->posted = false;
    if (event.error.empty()) last_ring_ = Clock::now();
  }
  // One that is refused is tried again after the next poll.
  for (Receive& receive : receives_)
    if (!receive.posted)
      receive.posted =
          fi_recv(endpoint.handle(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, &receive.context) == 0;
}

std::chrono::microseconds Doorbell::longest_sleep() const {
  using namespace std::chrono_literals;
  const Clock::duration silence = Clock::now() - last_ring_;
  if (silence < 4 * ring_interval) return 0ms;
  return silence < 80ms ? 1ms : 5ms;
}

}  // namespace sluice::rdma
