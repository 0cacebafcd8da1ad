// A writer's address: its identity, and every IP address and port on which it listens.
#pragma once

#include "base/network.hpp"
#include "dataplane/connection/handshake.hpp"
#include "dataplane/connection/socket_address.hpp"

namespace sluice::dataplane::sockets {

inline constexpr std::size_t most_endpoints = 64;

struct IpEndpoint {
  static IpEndpoint of(const base::IpAddress& address) {
    return {static_cast<std::uint16_t>(address.version), 0, address.bytes};
  }

  [[nodiscard]] base::IpAddress host() const { return {ip_version, ip}; }
  [[nodiscard]] SocketAddress resolve() const { return SocketAddress::of({host(), port}); }
  bool operator==(const IpEndpoint&) const = default;

  std::uint16_t ip_version = 4;
  std::uint16_t port = 0;
  std::array<std::byte, 16> ip{};
};

struct WriterAddress {
  // Throws SLUICE_INVALID.
  static WriterAddress parse(ByteView bytes);
  [[nodiscard]] base::Bytes serialize() const;

  Identity writer;
  std::vector<IpEndpoint> endpoints;
};

}  // namespace sluice::dataplane::sockets
