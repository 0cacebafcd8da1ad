// This host's side of TCP: its addresses, its ports and its proxy.
#pragma once

#include "dataplane/connection/socket.hpp"
#include "dataplane/sockets/address.hpp"

namespace sluice::dataplane::sockets {

// The addresses that the options allow a writer to listen on, of which there is at least one.
// Loopback comes first, and so usually wins the race when a reader on this host dials them all.
std::vector<base::InterfaceAddress> local_addresses(const plugin::Config& config);

// Those of a writer's addresses that a reader should dial. If one is not this host's, then the
// writer is elsewhere, and whatever answers at an address that both hosts have, such as 127.0.0.1,
// is a stranger, who could relay the handshake.
std::vector<IpEndpoint> worth_dialling(const std::vector<IpEndpoint>& writers,
                                       bool through_proxy = false);

// This host's addresses that may carry a rail. There are none behind a proxy, or where an option
// names the one interface to use.
std::vector<base::InterfaceAddress> rail_addresses(const plugin::Config& config);

// One of a writer's addresses for each of this host's interfaces that is on its subnet.
std::vector<IpEndpoint> rails_among(const std::vector<IpEndpoint>& writers,
                                    const std::vector<base::InterfaceAddress>& own);

// sockets.PortRange, or else PortRange. Throws SLUICE_INVALID for any other option of the plane's.
base::PortRange port_range_in(const plugin::Config& config);

// Throws SLUICE_INVALID if there is no such host.
std::optional<SocketAddress> proxy_in(const plugin::Config& config);

}  // namespace sluice::dataplane::sockets
