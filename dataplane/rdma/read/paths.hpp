// Which of a reader's devices should talk to which of a writer's rails.
#pragma once

#include "dataplane/rdma/fabric/device_selector.hpp"
#include "dataplane/rdma/fabric/wire.hpp"

namespace sluice::rdma {

struct Path {
  const Candidate* own;
  std::size_t writers_rail;
};

struct Paths {
  std::vector<Path> all;  // Best first, and never empty.
  std::size_t equals;     // So many at the front are as good as the first.
  std::size_t rails;      // And so many of those are this rank's share.
};

// Another `turn` pairs the devices with other rails. Throws SLUICE_UNAVAILABLE if no device speaks
// the writer's provider.
Paths paths_to(std::span<const WriterAddress> writer, const DeviceSelector& selector,
               std::size_t turn);

}  // namespace sluice::rdma
