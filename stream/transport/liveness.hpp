// Tells a dead process from a slow one. A fabric reports a dead peer late or never, but the kernel
// refuses connections to a port from the moment that its owner dies.
#pragma once

#include "control/rendezvous/tcp_endpoint.hpp"
#include "runtime/shared_memory.hpp"

namespace sluice::control {

// Listens, and never accepts or reads.
class Beacon {
 public:
  explicit Beacon(const std::string& interface);

  [[nodiscard]] const std::vector<Endpoint>& endpoints() const { return endpoints_; }

 private:
  std::vector<Descriptor> sockets_;
  std::vector<Endpoint> endpoints_;
};

// A firewall refuses too, and so does another host with the same private address. A refusal
// therefore counts only on a network where a beacon that was known to be lit has answered.
class Lookout {
 public:
  Lookout() = default;
  // Takes at most 50 ms.
  explicit Lookout(const std::vector<Endpoint>& lit);

  [[nodiscard]] bool is_blind() const { return answered_.empty(); }
  // Takes at most 100 ms.
  [[nodiscard]] bool sees_out(std::vector<Endpoint> beacon) const;

 private:
  std::vector<std::string> answered_;
  std::vector<std::string> unanswered_;
};

}  // namespace sluice::control
