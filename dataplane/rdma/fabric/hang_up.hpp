// Before libfabric 1.18, the tcp and net providers free a read twice, and crash, if its endpoint
// closes when part of the answer has arrived. They do cope with a connection that ends. So the
// connections are ended first.
#pragma once

#include "dataplane/rdma/fabric/endpoint.hpp"

namespace sluice::rdma {

// Call it before closing an endpoint with reads in flight. On other providers it does nothing.
void hang_up(FabricEndpoint& endpoint) noexcept;

}  // namespace sluice::rdma
