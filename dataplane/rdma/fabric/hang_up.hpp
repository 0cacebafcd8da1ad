// Works around Quirk::crashes_on_partial_read. Such a provider does cope with a connection that
// ends, so the connections are ended before the endpoint closes.
#pragma once

#include "dataplane/rdma/fabric/endpoint.hpp"

namespace sluice::rdma {

// Call it before closing an endpoint with reads in flight. On other providers it does nothing.
void hang_up(FabricEndpoint& endpoint) noexcept;

}  // namespace sluice::rdma
