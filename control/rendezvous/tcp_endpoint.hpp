// Where a process listens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.hpp"

namespace sluice::control {

struct TcpEndpoint {
  std::string address;  // numeric
  std::uint16_t port = 0;

  [[nodiscard]] bool is_ipv6() const { return address.find(':') != std::string::npos; }
  // "tcp://192.0.2.1:80", or "tcp://[2001:db8::1]:80".
  [[nodiscard]] std::string url() const;
  // Throws unless it is such a URL.
  static TcpEndpoint from_url(std::string_view url);

  bool operator==(const TcpEndpoint&) const = default;
};

std::vector<std::string> own_addresses();

// Throws invalid_option, which lists the interfaces, unless `name` is one or is empty.
void require_interface(std::string_view option, const std::string& name);

// Calls `listen` for each address of the interface, or of all if it is "", and collects the ports
// that it returns. It may throw for some, as for an IPv6 address that is still tentative.
std::vector<TcpEndpoint> listen_on(const std::string& interface,
                                   FunctionRef<std::uint16_t(const TcpEndpoint&)> listen);

}  // namespace sluice::control
