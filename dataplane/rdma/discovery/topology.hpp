// What sysfs says of a device such as mlx5_0 or cxi0: its interfaces, its link, and how near it is.
// As in libibverbs, SYSFS_PATH may name another place than /sys.
#pragma once

#include <cstdint>
#include <optional>

#include "base/text.hpp"

namespace sluice::rdma {

// On all its ports.
base::Strings interfaces_of(const std::string& device);

// "200 Gb/sec (4X HDR)".
std::string rate_text(const std::string& device, int port);

struct PortLink {
  std::uint64_t bits_per_second = 0;
  bool is_infiniband = false;
};

// Of the port that carries one of the interfaces, or else of the fastest that is active.
std::optional<PortLink> link_of(const std::string& device, const base::Strings& interfaces);

// The mean NUMA distance from the CPUs that this process may run on, where 10 is the same node.
std::optional<int> distance_to(const std::string& device);

}  // namespace sluice::rdma
