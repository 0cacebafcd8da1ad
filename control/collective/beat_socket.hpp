// The one UDP socket on which a rank sends and hears its beats.
#pragma once

#include <string>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "base/network.hpp"
#include "base/port_range.hpp"

namespace sluice::control {

class BeatSocket {
 public:
  // Listens on one address of the interface, or on all of the host's if it is "". It throws for a
  // shortage. Where UDP is forbidden it has no address, and is deaf and dumb.
  BeatSocket(const std::string& interface, const PortRange& ports);

  // Loopback first, and then IPv4 before IPv6.
  [[nodiscard]] const std::vector<IpAddress>& addresses() const { return addresses_; }
  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  // Neither blocks. A datagram that cannot be sent is one more that is lost.
  void send(const IpAddress& address, std::uint16_t port, ByteView datagram) const noexcept;
  // Gives the datagram's whole size, or nothing if none is there.
  [[nodiscard]] std::optional<std::size_t> receive(std::span<std::byte> room) const noexcept;

 private:
  void bind_to(const IpAddress& address, const PortRange& ports);

  std::vector<IpAddress> addresses_;
  Descriptor socket_;
  int version_ = 4;
  std::uint16_t port_ = 0;
};

}  // namespace sluice::control
