// This host's name, network interfaces and IP addresses.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <optional>

#include "base/text.hpp"

namespace sluice::inline base {

struct IpAddress {
  // Empty for null, and for a family other than AF_INET and AF_INET6.
  static std::optional<IpAddress> of(const sockaddr* address);

  // "192.0.2.1", or "2001:db8::1".
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_loopback() const;
  bool operator==(const IpAddress&) const = default;

  int version = 4;
  std::array<std::byte, 16> bytes{};  // In network order. IPv4 takes the first four.
};

struct InterfaceAddress {
  std::string interface;
  IpAddress address;
  std::optional<IpAddress> subnet;
  bool on_loopback = false;
  // Its interface is up, and it is not link-local IPv6, whose scope means nothing to a peer.
  bool usable = false;
};

// Both lists are in the kernel's order.
struct Interfaces {
  Strings names;  // Also of those that are down or have no address.
  std::vector<InterfaceAddress> addresses;
};

Interfaces list_interfaces();

std::string host_name();

}  // namespace sluice::inline base
