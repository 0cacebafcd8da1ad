#include "dataplane/sockets/network.hpp"

#include <algorithm>

namespace sluice::dataplane::sockets {
namespace {

// With only the addresses that a peer could use, loopback first.
base::Interfaces usable_interfaces() try {
  base::Interfaces interfaces = base::list_interfaces();
  std::ranges::sort(interfaces.names);
  std::erase_if(interfaces.addresses, [](const auto& local) { return !local.usable; });
  std::ranges::stable_sort(interfaces.addresses, std::greater(),
                           &base::InterfaceAddress::on_loopback);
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

std::vector<IpEndpoint> worth_dialling(const std::vector<IpEndpoint>& writers, bool through_proxy) {
  if (writers.size() == 1) return writers;
  std::vector<IpEndpoint> foreign = writers;
  std::erase_if(foreign, [](const IpEndpoint& each) { return each.host().is_loopback(); });
  if (!through_proxy)
    for (const base::InterfaceAddress& own : usable_interfaces().addresses)
      std::erase_if(foreign, [&](const IpEndpoint& each) { return each.host() == own.address; });
  return foreign.empty() ? writers : foreign;
}

std::vector<base::InterfaceAddress> rail_addresses(const plugin::Config& config) {
  base::Interfaces interfaces = usable_interfaces();
  if (!config.proxy.empty() || !config.network_interface.empty() ||
      base::contains(interfaces.names, config.data_interface))
    return {};
  std::erase_if(interfaces.addresses, [](const auto& local) { return local.on_loopback; });
  return std::move(interfaces.addresses);
}

// Two interfaces on one subnet are one rail, since the kernel routes by the first.
std::vector<IpEndpoint> rails_among(const std::vector<IpEndpoint>& writers,
                                    const std::vector<base::InterfaceAddress>& own) {
  std::vector<IpEndpoint> rails;
  base::Strings interfaces;
  for (const IpEndpoint& endpoint : writers) {
    const auto local = std::ranges::find_if(
        own, [&](const auto& each) { return each.is_on_subnet_of(endpoint.host()); });
    if (local == own.end() || base::contains(interfaces, local->interface) ||
        std::ranges::count(own, endpoint.host(), &base::InterfaceAddress::address) > 0)
      continue;
    interfaces.push_back(local->interface);
    rails.push_back(endpoint);
  }
  return rails;
}

base::PortRange port_range_in(const plugin::Config& config) {
  base::PortRange ports{config.first_port, config.last_port};
  for (const auto& [key, value] : config.options) {
    if (key != "portrange")
      throw Failure(SLUICE_INVALID,
                    "there is no option sockets." + key + "; the only one is sockets.PortRange");
    const std::optional<base::PortRange> own = base::PortRange::parse(value);
    if (!own)
      throw Failure(SLUICE_INVALID, "sockets.PortRange=" + value +
                                        " is not a port or a range of ports, such as 50000-50099");
    ports = {own->first, own->last, "sockets.PortRange"};
  }
  return ports;
}

std::optional<SocketAddress> proxy_in(const plugin::Config& config) try {
  const std::optional<base::IpPort> proxy = base::resolve_proxy(config.proxy);
  return proxy ? std::optional(SocketAddress::of(*proxy)) : std::nullopt;
} catch (const std::invalid_argument& error) {
  throw Failure(SLUICE_INVALID, error.what());
}

}  // namespace sluice::dataplane::sockets
