#include "control/link/tcp_state.hpp"

#include <linux/tcp.h>  // The C library's tcp_info is an old one.
#include <netinet/in.h>
#include <sys/socket.h>

namespace sluice::control {
namespace {

constexpr int close_wait = 8;  // TCP_CLOSE_WAIT, whose header clashes with the kernel's

// Both families have the port in the same place.
std::uint16_t port_by(int (*call)(int, sockaddr*, socklen_t*), int socket) {
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  if (call(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0) return 0;
  const bool has_port = address.sin6_family == AF_INET || address.sin6_family == AF_INET6;
  return has_port ? ntohs(address.sin6_port) : 0;
}

}  // namespace

TcpState tcp_state(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return {};
  return {.bytes_received = info.tcpi_bytes_received,
          .round_trip = std::chrono::microseconds(info.tcpi_rtt),
          .closed_by_peer = info.tcpi_state == close_wait,
          .retransmitting = info.tcpi_retransmits > 0};
}

std::uint16_t local_port(int socket) { return port_by(getsockname, socket); }

std::uint16_t peer_port(int socket) { return port_by(getpeername, socket); }

}  // namespace sluice::control
