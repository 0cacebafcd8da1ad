#include "dataplane/connection/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <tuple>

namespace sluice::dataplane {
namespace {

// Loopback has no congestion, and pacing it, as BBR does, only costs timers. Connections inherit
// their listener's choice. Should the host forbid Reno, its default works too.
void turn_off_pacing(int listener) {
  constexpr std::string_view reno = "reno";
  std::ignore = setsockopt(listener, IPPROTO_TCP, TCP_CONGESTION, reno.data(), reno.size());
}

// Empty if the port is taken.
base::Descriptor try_to_listen(const base::IpPort& where) {
  const SocketAddress endpoint = SocketAddress::of(where);
  base::Descriptor socket = open_socket(endpoint.family());
  if (where.address.is_loopback()) turn_off_pacing(socket.get());
  // A restarted writer gets its port back at once, and a new IPv6 address works while the kernel is
  // still checking it for duplicates.
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (where.address.version == 6) set_option(socket.get(), IPPROTO_IP, IP_FREEBIND, 1);
  if (bind(socket.get(), endpoint.address(), endpoint.size) == 0 &&
      listen(socket.get(), SOMAXCONN) == 0)
    return socket;
  const int error = errno;
  if (error == EADDRINUSE) return base::Descriptor();
  throw system_failure("listen on " + endpoint.name, error);
}

}  // namespace

base::Descriptor open_socket(int family) {
  return base::Descriptor(
      checked(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket"));
}

void set_option(int socket, int level, int name, int value) {
  checked(setsockopt(socket, level, name, &value, sizeof value), "setsockopt");
}

base::Descriptor listen_on(const base::IpAddress& address, const base::PortRange& ports) try {
  base::Descriptor listener;
  ports.take_one("listen on " + address.text(), [&](std::uint16_t port) {
    listener = try_to_listen({address, port});
    return static_cast<bool>(listener);
  });
  return listener;
} catch (const base::SystemError& error) {
  throw to_failure(error);
}

// Keep-alives free the connection of a host that has vanished. A peer that is only busy, or even
// stopped, still answers them.
void tune_connection(int socket, std::chrono::milliseconds peer_timeout) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(peer_timeout).count();
  const int interval = static_cast<int>(std::clamp<std::int64_t>(seconds, 10, 3600));
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 4);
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
