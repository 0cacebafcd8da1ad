// Tells a dead process from a slow one. A fabric reports a dead peer late or never, but the kernel
// refuses connections to a port from the moment that its owner dies.
#pragma once

#include <chrono>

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

// True if an address refuses, and none accepts or keeps silent for that long.
bool beacon_is_out(const std::vector<Endpoint>& endpoints, std::chrono::milliseconds patience);

}  // namespace sluice::control
