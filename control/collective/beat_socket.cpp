#include "control/collective/beat_socket.hpp"

#include <netinet/in.h>

#include <algorithm>

#include "base/system_error.hpp"

namespace sluice::control {
namespace {

// As a socket of that IP version takes it. One of version 6 reaches IPv4 through mapped addresses.
class UdpAddress {
 public:
  UdpAddress(int version, const IpAddress& address, std::uint16_t port)
      : size_(version == 4 ? sizeof(sockaddr_in) : sizeof(sockaddr_in6)) {
    if (version == 4) {
      sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(port)};
      std::memcpy(&four.sin_addr, address.bytes.data(), sizeof four.sin_addr);
      std::memcpy(&room_, &four, sizeof four);
      return;
    }
    room_ = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    const std::span bits = room_.sin6_addr.s6_addr;
    if (address.version == 4) bits[10] = bits[11] = 0xff;
    const std::span place = address.version == 4 ? bits.last(4) : bits.last(16);
    std::memcpy(place.data(), address.bytes.data(), place.size());
  }

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&room_); }
  [[nodiscard]] socklen_t size() const { return size_; }
  // Both versions have it in the same place.
  [[nodiscard]] std::uint16_t port() const { return ntohs(room_.sin6_port); }

 private:
  sockaddr_in6 room_{};
  socklen_t size_;
};

std::vector<IpAddress> addresses_of(const std::string& interface) {
  std::vector<IpAddress> addresses;
  for (const InterfaceAddress& local : list_interfaces().addresses)
    if (local.usable && (interface.empty() || local.interface == interface))
      addresses.push_back(local.address);
  std::ranges::stable_sort(addresses, {}, [](const IpAddress& address) {
    return std::pair(!address.is_loopback(), address.version);
  });
  return addresses;
}

}  // namespace

BeatSocket::BeatSocket(const std::string& interface, const PortRange& ports)
    : addresses_(addresses_of(interface)) {
  if (addresses_.empty()) return;
  if (!interface.empty()) addresses_.resize(1);
  const bool has_ipv6 = std::ranges::count(addresses_, 6, &IpAddress::version) > 0;
  try {
    bind_to(interface.empty() ? IpAddress{.version = has_ipv6 ? 6 : 4} : addresses_.front(), ports);
  } catch (const SystemError& error) {
    if (error.is_shortage()) throw;
    addresses_.clear();
    socket_ = {};
  }
}

void BeatSocket::bind_to(const IpAddress& address, const PortRange& ports) {
  constexpr std::string_view action = "cannot open a UDP port for the ranks' heartbeats";
  version_ = address.version;
  const int family = version_ == 4 ? AF_INET : AF_INET6;
  socket_ = Descriptor(checked(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0), action));
  if (const int no = 0; version_ == 6)
    checked(setsockopt(socket_.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no), action);
  ports.take_one(action, [&](std::uint16_t port) {
    UdpAddress wanted(version_, address, port);
    const int status = bind(socket_.get(), wanted.get(), wanted.size());
    return (status == 0 || errno != EADDRINUSE) && checked(status, action) == 0;
  });
  UdpAddress own(version_, address, /*port=*/0);
  socklen_t size = own.size();
  checked(getsockname(socket_.get(), own.get(), &size), action);
  port_ = own.port();
}

void BeatSocket::send(const IpAddress& address, std::uint16_t port,
                      ByteView datagram) const noexcept {
  if (!socket_ || address.version > version_) return;
  UdpAddress to(version_, address, port);
  sendto(socket_.get(), datagram.data(), datagram.size(), MSG_DONTWAIT, to.get(), to.size());
}

std::optional<std::size_t> BeatSocket::receive(std::span<std::byte> room) const noexcept {
  const ssize_t size = recv(socket_.get(), room.data(), room.size(), MSG_DONTWAIT | MSG_TRUNC);
  return size < 0 ? std::nullopt : std::optional<std::size_t>(size);
}

}  // namespace sluice::control
