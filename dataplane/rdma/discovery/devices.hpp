// What the kernel and libibverbs know about this host's networks and limits.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>

#include "dataplane/rdma/text.hpp"

namespace sluice::rdma {

struct InterfaceAddress {
  std::string interface;  // "ib0"
  std::string address;    // "10.1.0.7"
  std::string subnet;     // "10.1.0.0"
};

struct VerbsPort {
  std::string device;
  int number = 0;
  bool active = false;
  std::string facts;      // Its state, link layer and rate, or why it cannot be queried.
  Strings interfaces;     // Those that it carries, or rides on.
  int largest_queue = 0;  // Entries of a completion queue.
};

struct Devices {
  Strings interfaces;
  std::vector<InterfaceAddress> addresses;
  std::vector<VerbsPort> ports;
};

Devices find_devices();

// The network interfaces of a device such as mlx5_0 or cxi0, on all its ports.
Strings interfaces_of(const std::string& device);

// Empty for an address that is not IP.
std::string address_text(const sockaddr& address);

// In bytes; empty if there is none.
std::optional<std::uint64_t> locked_memory_limit();
// The limit, and how much of it is in use.
std::string locked_memory_text();

}  // namespace sluice::rdma
