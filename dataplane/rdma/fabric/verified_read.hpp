#pragma once

#include "dataplane/rdma/fabric/endpoint.hpp"

namespace sluice::rdma {

// Opens an endpoint and makes it read its own memory. Some providers advertise a mode, open
// without complaint, and only then refuse to register or move anything.
std::unique_ptr<FabricEndpoint> open_verified(const std::shared_ptr<Domain>& domain,
                                              const Config& config);

}  // namespace sluice::rdma
