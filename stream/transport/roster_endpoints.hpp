#pragma once

#include "control/protocol/catalog.hpp"
#include "control/rendezvous/tcp_endpoint.hpp"

namespace sluice::stream {

// As IP:PORT, where this host reaches a writer: its control link, and each rank's planes that can
// go through a proxy.
Strings tcp_endpoints_in(const control::Record& roster,
                         const std::vector<control::TcpEndpoint>& control_link);

}  // namespace sluice::stream
