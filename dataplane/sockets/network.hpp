// This host's side of TCP: its addresses, listening on them, and a connection's settings.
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
std::vector<IpEndpoint> worth_dialling(const std::vector<IpEndpoint>& writers);

// Port 0 lets the kernel choose.
struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

// The plane's only option of its own. Throws SLUICE_INVALID for any other.
PortRange port_range_in(const plugin::OptionList& options);

// Fills in the endpoint's port.
base::Descriptor listen_on(IpEndpoint& endpoint, PortRange ports);

void tune_connection(int socket, std::chrono::milliseconds peer_timeout);

}  // namespace sluice::dataplane::sockets
