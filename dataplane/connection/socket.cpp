#include "dataplane/connection/socket.hpp"

#include <sys/socket.h>

#include "base/network.hpp"

namespace sluice::dataplane {

base::Descriptor open_socket(int family) {
  return base::Descriptor(
      checked(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket"));
}

void set_option(int socket, int level, int name, int value) {
  checked(setsockopt(socket, level, name, &value, sizeof value), "setsockopt");
}

SocketAddress local_end_of(int socket) {
  SocketAddress end{.size = sizeof(SocketAddress::Storage)};
  checked(getsockname(socket, reinterpret_cast<sockaddr*>(end.bytes.data()), &end.size),
          "getsockname");
  return end;
}

SocketAddress remote_end_of(int socket) {
  SocketAddress end{.size = sizeof(SocketAddress::Storage)};
  checked(getpeername(socket, reinterpret_cast<sockaddr*>(end.bytes.data()), &end.size),
          "getpeername");
  return end;
}

// A connection to one of this host's own addresses comes from that same address.
bool leaves_host(int socket, const SocketAddress& remote) {
  const std::optional<base::IpAddress> ip = base::IpAddress::of(remote.address());
  return ip && !ip->is_loopback() && ip != base::IpAddress::of(local_end_of(socket).address());
}

std::size_t bytes_sent(ssize_t result) {
  return result < 0 && errno == EAGAIN ? 0 : checked(result, "send");
}

std::size_t bytes_received(ssize_t result) {
  if (result == 0) throw Failure(SLUICE_PEER_LOST, "it closed the connection");
  return result < 0 && errno == EAGAIN ? 0 : checked(result, "recv");
}

std::size_t send_some(int socket, ByteView bytes) {
  return bytes_sent(
      base::uninterrupted([&] { return send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL); }));
}

std::size_t receive_some(int socket, std::span<std::byte> room) {
  return bytes_received(
      base::uninterrupted([&] { return recv(socket, room.data(), room.size(), 0); }));
}

bool Outgoing::flush(int socket) {
  if (!bytes_.empty()) bytes_.erase(bytes_.begin(), bytes_.begin() + send_some(socket, bytes_));
  return bytes_.empty();
}

}  // namespace sluice::dataplane
