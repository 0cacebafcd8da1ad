// A writer's address: its identity, and every IP address and port on which it listens.
#pragma once

#include "dataplane/connection/handshake.hpp"
#include "dataplane/connection/socket_address.hpp"

namespace sluice::dataplane::sockets {

inline constexpr std::size_t most_endpoints = 64;

struct IpEndpoint {
  // `address` is of the family AF_INET or AF_INET6.
  static IpEndpoint of(const sockaddr& address);

  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] std::string host() const;
  [[nodiscard]] SocketAddress resolve() const;
  bool operator==(const IpEndpoint&) const = default;

  std::uint16_t ip_version = 4;
  std::uint16_t port = 0;
  std::array<std::byte, 16> ip{};
};

struct WriterAddress {
  // Throws SLUICE_INVALID.
  static WriterAddress parse(ByteView bytes);
  [[nodiscard]] std::vector<std::byte> serialize() const;

  Identity writer;
  std::vector<IpEndpoint> endpoints;
};

}  // namespace sluice::dataplane::sockets
