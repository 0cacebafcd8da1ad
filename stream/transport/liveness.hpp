// Tells a dead process from a slow one. A fabric reports a dead peer late or never, but the kernel
// refuses connections to a port from the moment that its owner dies.
#pragma once

#include "control/rendezvous/tcp_endpoint.hpp"
#include "runtime/shared_memory.hpp"

namespace sluice::control {

// Listens, and never accepts or reads.
class LivenessPort {
 public:
  explicit LivenessPort(const std::string& interface);

  [[nodiscard]] const std::vector<TcpEndpoint>& endpoints() const { return endpoints_; }

 private:
  std::vector<Descriptor> sockets_;
  std::vector<TcpEndpoint> endpoints_;
};

// A firewall refuses too, and so does another host with the same private address. A refusal
// therefore counts only on a network where a liveness_port that was known to be lit has answered.
class LivenessProbe {
 public:
  LivenessProbe() = default;
  // Takes at most 50 ms.
  explicit LivenessProbe(const std::vector<TcpEndpoint>& lit);

  [[nodiscard]] bool is_unusable() const { return answered_.empty(); }
  // Takes at most 100 ms.
  [[nodiscard]] bool is_dead(std::vector<TcpEndpoint> liveness_port) const;

 private:
  std::vector<std::string> answered_;
  std::vector<std::string> unanswered_;
};

}  // namespace sluice::control
