// A remote read leaves no trace in the writer's completion queue. Where the writer's CPU serves
// reads and there is no descriptor to sleep on, it could therefore only spin for ever, or serve at
// the pace of its naps. So readers ring with an empty message while they read, and the writer spins
// only while they do. Nothing depends on a ring but speed.
#pragma once

#include "dataplane/rdma/fabric/endpoint.hpp"

namespace sluice::rdma {

constexpr std::chrono::milliseconds ring_interval{4};

// False if the message was not taken.
inline bool ring(FabricEndpoint& endpoint, fi_addr_t writer) {
  return fi_inject(endpoint.handle(), nullptr, 0, writer) == 0;
}

// The writer's side. It must outlive the endpoint, which holds its contexts.
class Doorbell {
 public:
  // Call after each poll of the endpoint, with the events.
  void listen(FabricEndpoint& endpoint, std::span<const FabricEvent> events);
  // How long the writer may sleep: not at all while readers ring, and longer once they have left.
  [[nodiscard]] std::chrono::microseconds longest_sleep() const;

 private:
  struct Receive {
    fi_context2 context{};
    bool posted = false;
  };
  std::array<Receive, 16> receives_;
  Clock::time_point last_ring_;
};

}  // namespace sluice::rdma
