#include "control/collective/beat_socket.hpp"

#include <netinet/in.h>

#include <algorithm>

#include "base/system_error.hpp"

namespace sluice::control {
namespace {

// A socket of version 6 reaches IPv4 through mapped addresses.
IpAddress for_socket(int version, const IpAddress& address) {
  if (address.version == version) return address;
  IpAddress mapped{.version = 6};
  mapped.bytes[10] = mapped.bytes[11] = std::byte{0xff};
  std::copy_n(address.bytes.begin(), 4, mapped.bytes.begin() + 12);
  return mapped;
}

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
    const RawAddress wanted = IpPort{address, port}.raw();
    const int status = bind(socket_.get(), wanted.get(), wanted.size);
    return (status == 0 || errno != EADDRINUSE) && checked(status, action) == 0;
  });
  port_ = local_port(socket_.get());
}

void BeatSocket::send(const IpAddress& address, std::uint16_t port,
                      ByteView datagram) const noexcept {
  if (!socket_ || address.version > version_) return;
  const RawAddress to = IpPort{for_socket(version_, address), port}.raw();
  sendto(socket_.get(), datagram.data(), datagram.size(), MSG_DONTWAIT, to.get(), to.size);
}

std::optional<std::size_t> BeatSocket::receive(std::span<std::byte> room) const noexcept {
  const ssize_t size = recv(socket_.get(), room.data(), room.size(), MSG_DONTWAIT | MSG_TRUNC);
  return size < 0 ? std::nullopt : std::optional<std::size_t>(size);
}

}  // namespace sluice::control
