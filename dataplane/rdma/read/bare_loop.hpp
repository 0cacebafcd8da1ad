// The yardstick for a site's report: fi_read and fi_cq_read in a loop, on an endpoint of its own.
#pragma once

#include "dataplane/rdma/fabric/endpoint.hpp"
#include "dataplane/rdma/fabric/wire.hpp"

namespace sluice::rdma {

// The seconds that it takes to read the start of a region `times` over, once it is connected.
double time_bare_loop(const std::shared_ptr<Domain>& domain, const WriterAddress& writer,
                      const RemoteKey& region, std::uint64_t length, std::uint32_t times,
                      std::chrono::milliseconds patience);

}  // namespace sluice::rdma
