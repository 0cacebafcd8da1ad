// What the kernel knows of a TCP connection, and ZeroMQ does not tell.
#pragma once

#include <cstdint>

#include "runtime/wait.hpp"

namespace sluice::control {

// All zero for a descriptor that is no TCP socket.
struct TcpState {
  std::uint64_t bytes_received = 0;
  Seconds round_trip{};
  bool closed_by_peer = false;  // in good order, and not by a reset
  bool retransmitting = false;  // or it was, when the connection ended
};

TcpState tcp_state(int socket);

}  // namespace sluice::control
