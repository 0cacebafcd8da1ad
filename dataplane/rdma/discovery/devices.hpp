// What the kernel and libibverbs know about this host's networks and limits.
#pragma once

#include <cstdint>
#include <optional>

#include "base/network.hpp"

namespace sluice::rdma {

struct VerbsPort {
  std::string device;
  int number = 0;
  bool active = false;
  std::string facts;         // Its state, link layer and rate, or why it cannot be queried.
  base::Strings interfaces;  // Those that it carries, or rides on.
  int largest_queue = 0;     // Entries of a completion queue.
};

struct Devices {
  base::Strings interfaces;
  std::vector<base::InterfaceAddress> addresses;
  std::vector<VerbsPort> ports;
};

Devices find_devices();

// Whether a process may fork while it has memory registered.
bool is_fork_safe();

// The limit on locked memory, and how much of it is in use.
std::string locked_memory_text();

}  // namespace sluice::rdma
