#include "dataplane/rdma/doorbell.hpp"

namespace sluice::rdma {

void Doorbell::listen(Endpoint& endpoint, std::span<const Event> events) {
  for (const Event& event : events) {
    const auto receive = std::ranges::find_if(
        receives_, [&](const Receive& posted) { return &posted.context == event.context; });
    if (receive == receives_.end()) continue;
    receive->posted = false;
    if (event.error.empty()) attentive_until_ = Clock::now() + 4 * ring_interval;
  }
  // One that is refused is tried again after the next poll.
  for (Receive& receive : receives_)
    if (!receive.posted)
      receive.posted =
          fi_recv(endpoint.handle(), nullptr, 0, nullptr, FI_ADDR_UNSPEC, &receive.context) == 0;
}

}  // namespace sluice::rdma
