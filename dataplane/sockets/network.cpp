#include "dataplane/sockets/network.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <charconv>
#include <tuple>

#include "base/limits.hpp"

namespace sluice::dataplane::sockets {
namespace {

// With only the addresses that a peer could use, loopback first.
base::Interfaces usable_interfaces() try {
  base::Interfaces interfaces = base::list_interfaces();
  std::ranges::sort(interfaces.names);
  std::erase_if(interfaces.addresses, [](const auto& local) { return !local.usable; });
  std::ranges::stable_partition(interfaces.addresses, &base::InterfaceAddress::on_loopback);
  return interfaces;
} catch (const base::SystemError& error) {
  throw to_failure(error);
}

// DataInterface may just as well name an RDMA device, which is another plane's business.
std::string chosen_interface(const plugin::Config& config, const base::Strings& names) {
  if (!config.network_interface.empty() && !base::contains(names, config.network_interface))
    throw Failure(SLUICE_INVALID, "NetworkInterface=" + config.network_interface +
                                      " names no network interface; this host has " +
                                      base::join(names));
  if (base::contains(names, config.data_interface)) return config.data_interface;
  if (!config.data_interface.empty())
    config.log(SLUICE_LOG_INFO, "DataInterface=" + config.data_interface +
                                    " names no network interface, so it does not bind TCP");
  return config.network_interface;
}

std::optional<std::uint16_t> parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc() || end != text.end() || port == 0) return std::nullopt;
  return port;
}

PortRange parse_port_range(std::string_view text) {
  const std::size_t dash = text.find('-');
  const auto first = parse_port(text.substr(0, dash));
  const auto last = dash == std::string_view::npos ? first : parse_port(text.substr(dash + 1));
  if (!first || !last || *first > *last)
    throw Failure(SLUICE_INVALID, "sockets.PortRange=" + std::string(text) +
                                      " is not a port or a range of ports, such as 50000-50099");
  return {*first, *last};
}

// Loopback has no congestion, and pacing it, as BBR does, only costs timers. Connections inherit
// their listener's choice. Should the host forbid Reno, its default works too.
void turn_off_pacing(int listener) {
  constexpr std::string_view reno = "reno";
  std::ignore = setsockopt(listener, IPPROTO_TCP, TCP_CONGESTION, reno.data(), reno.size());
}

// An IPv6 address has its port in the same place.
std::uint16_t port_of(int socket) {
  return ntohs(base::load<sockaddr_in>(local_end_of(socket).bytes).sin_port);
}

// Empty if the port is taken.
base::Descriptor try_to_listen(const IpEndpoint& where) {
  const SocketAddress endpoint = where.resolve();
  base::Descriptor socket = open_socket(endpoint.family());
  if (where.host().is_loopback()) turn_off_pacing(socket.get());
  // A restarted writer gets its port back at once, and a new IPv6 address works while the kernel is
  // still checking it for duplicates.
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(socket.get(), IPPROTO_IP, IP_FREEBIND, 1);
  if (bind(socket.get(), endpoint.address(), endpoint.size) == 0 &&
      listen(socket.get(), SOMAXCONN) == 0)
    return socket;
  const int error = errno;
  if (error == EADDRINUSE) return base::Descriptor();
  throw system_failure("listen on " + endpoint.name, error);
}

}  // namespace

std::vector<base::InterfaceAddress> local_addresses(const plugin::Config& config) {
  base::Interfaces interfaces = usable_interfaces();
  std::vector<base::InterfaceAddress>& addresses = interfaces.addresses;
  if (const std::string name = chosen_interface(config, interfaces.names); !name.empty()) {
    std::erase_if(addresses,
                  [&](const base::InterfaceAddress& local) { return local.interface != name; });
    if (addresses.empty())
      throw Failure(SLUICE_INVALID,
                    "the network interface " + name + " is down or has no routable IP address");
  }
  if (addresses.empty())
    throw Failure(SLUICE_UNAVAILABLE, "no network interface is up and has an IP address");
  if (addresses.size() > most_endpoints) {
    config.log(SLUICE_LOG_WARNING, "listening on only the first " + std::to_string(most_endpoints) +
                                       " of this host's addresses; set NetworkInterface");
    addresses.resize(most_endpoints);
  }
  return addresses;
}

std::vector<IpEndpoint> worth_dialling(const std::vector<IpEndpoint>& writers) {
  if (writers.size() == 1) return writers;
  std::vector<IpEndpoint> foreign = writers;
  for (const base::InterfaceAddress& own : usable_interfaces().addresses)
    std::erase_if(foreign, [&](const IpEndpoint& each) {
      return each.host().is_loopback() || each.host() == own.address;
    });
  return foreign.empty() ? writers : foreign;
}

PortRange port_range_in(const plugin::OptionList& options) {
  PortRange ports;
  for (const auto& [key, value] : options) {
    if (key != "portrange")
      throw Failure(SLUICE_INVALID,
                    "there is no option sockets." + key + "; the only one is sockets.PortRange");
    ports = parse_port_range(value);
  }
  return ports;
}

base::Descriptor listen_on(IpEndpoint& endpoint, PortRange ports) {
  for (unsigned port = ports.first; port <= ports.last; ++port) {
    endpoint.port = static_cast<std::uint16_t>(port);
    if (base::Descriptor socket = try_to_listen(endpoint)) {
      endpoint.port = port_of(socket.get());
      return socket;
    }
  }
  const std::string limit = ports.first == 0 ? base::ephemeral_ports()
                                             : "sockets.PortRange=" + std::to_string(ports.first) +
                                                   "-" + std::to_string(ports.last);
  throw Failure(SLUICE_EXHAUSTED, "out of ports on " + endpoint.host().text() + ": all of " +
                                      limit + " are taken; widen that range");
}

// Keep-alives free the connection of a host that has vanished. A peer that is only busy, or even
// stopped, still answers them.
void tune_connection(int socket, std::chrono::milliseconds peer_timeout) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(peer_timeout).count();
  const int interval = static_cast<int>(std::clamp<std::int64_t>(seconds, 10, 3600));
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 4);
}

}  // namespace sluice::dataplane::sockets
