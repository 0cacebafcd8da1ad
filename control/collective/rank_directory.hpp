// Where each rank of a job hears beats. The ranks form a tree, and each keeps only its neighbours.
#pragma once

#include "base/network.hpp"
#include "control/collective/beat.hpp"
#include "control/collective/reports.hpp"

namespace sluice::control {

struct Neighbour {
  std::uint32_t rank = 0;
  HostName host;
  std::vector<IpAddress> addresses;
  std::uint16_t port = 0;
};

// A rank's report of itself. Only its first few addresses count.
Bytes directory_entry(const HostName& host, std::span<const IpAddress> addresses,
                      std::uint16_t port);

// Appends all ranks' entries, with each host only once.
void append_directory(Bytes& to, Reports entries);

// The rank's parent, if it has one, and its children.
std::vector<Neighbour> neighbours_in(ByteView directory, std::uint32_t rank, std::uint32_t ranks);

}  // namespace sluice::control
