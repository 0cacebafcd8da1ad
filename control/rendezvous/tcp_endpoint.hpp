// Where a process listens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/network.hpp"
#include "base/port_range.hpp"

namespace sluice::control {

struct TcpEndpoint {
  std::string address;  // numeric
  std::uint16_t port = 0;

  [[nodiscard]] bool is_ipv6() const { return address.find(':') != std::string::npos; }
  // "tcp://192.0.2.1:80", or "tcp://[2001:db8::1]:80".
  [[nodiscard]] std::string url() const;
  // Throws unless it is such a URL.
  static TcpEndpoint from_url(std::string_view url);
  [[nodiscard]] IpPort numbers() const { return {IpAddress::parse(address).value(), port}; }

  bool operator==(const TcpEndpoint&) const = default;
};

std::vector<std::string> own_addresses();

// Throws invalid_option, which lists the interfaces, unless `name` is one or is empty.
void require_interface(std::string_view option, const std::string& name);

// Calls `listen` for each address of the interface, or of all if it is "", and collects the ports
// that it returns. It returns none if the port that it is offered is taken. It may throw for some
// addresses, as for an IPv6 one that is still tentative.
using Listen = FunctionRef<std::optional<std::uint16_t>(const TcpEndpoint&)>;
std::vector<TcpEndpoint> listen_on(const std::string& interface, const PortRange& ports,
                                   Listen listen);

}  // namespace sluice::control
