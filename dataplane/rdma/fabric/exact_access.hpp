// Works around Quirk::cache_grants_writes. A domain with no cache grants just what is asked for.
#pragma once

#include "dataplane/rdma/fabric/endpoint.hpp"

namespace sluice::rdma {

// It does nothing if another library of the process, such as MPI, has a cache or a monitor.
void leave_new_domains_uncached();

// Whether a peer that has a region's key could write to it.
bool grants_writes(FabricEndpoint& endpoint);

}  // namespace sluice::rdma
