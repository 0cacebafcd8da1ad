// Tells a dead process from a slow one. A fabric reports a dead peer late or never, but the kernel
// refuses connections to a port from the moment that its owner dies.
#pragma once

#include "control/network.hpp"
#include "control/system.hpp"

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

// True if an address refuses and none accepts or keeps silent. It takes at most 0.1 s.
bool beacon_is_out(const std::vector<Endpoint>& endpoints);

}  // namespace sluice::control
