#include "control/link/tcp_state.hpp"

#include <linux/tcp.h>  // The C library's tcp_info is an old one.
#include <netinet/in.h>
#include <sys/socket.h>

namespace sluice::control {
namespace {

constexpr int close_wait = 8;  // TCP_CLOSE_WAIT, whose header clashes with the kernel's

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

}  // namespace sluice::control
