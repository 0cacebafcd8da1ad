// This host's name, network interfaces and IP addresses.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/text.hpp"

namespace sluice::inline base {

struct IpAddress {
  // Empty for null, and for a family other than AF_INET and AF_INET6.
  static std::optional<IpAddress> of(const sockaddr* address);

  // Empty unless the text is a numeric address.
  static std::optional<IpAddress> parse(const std::string& text);

  // "192.0.2.1", or "2001:db8::1".
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_loopback() const;
  bool operator==(const IpAddress&) const = default;

  int version = 4;
  std::array<std::byte, 16> bytes{};  // In network order. IPv4 takes the first four.
};

// As the socket calls take it.
struct RawAddress {
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }

  sockaddr_storage storage{};
  socklen_t size = 0;
};

struct IpPort {
  // Throws for a family other than AF_INET and AF_INET6.
  static IpPort of(const sockaddr* address);

  // "192.0.2.1:80", or "[2001:db8::1]:80".
  [[nodiscard]] std::string text() const;
  [[nodiscard]] RawAddress raw() const;
  bool operator==(const IpPort&) const = default;

  IpAddress address;
  std::uint16_t port = 0;
};

// Of a socket. 0 if there is none.
std::uint16_t local_port(int socket);
std::uint16_t peer_port(int socket);

// As a user writes it.
struct HostPort {
  // "NAME:PORT", "192.0.2.1:PORT" or "[2001:db8::1]:PORT".
  static std::optional<HostPort> parse(std::string_view text);

  std::string host;
  std::uint16_t port = 0;
};

// IPv4 if the name has both, since a server on "localhost" seldom listens on ::1 alone. Throws
// std::invalid_argument, with the resolver's reason.
IpAddress resolve_host(const std::string& name);

// The option Proxy, or empty for "". Throws std::invalid_argument, which names the option.
std::optional<IpPort> resolve_proxy(const std::string& option);

struct InterfaceAddress {
  [[nodiscard]] bool is_on_subnet_of(const IpAddress& other) const;

  std::string interface;
  IpAddress address;
  std::optional<IpAddress> subnet;
  std::optional<IpAddress> netmask;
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
