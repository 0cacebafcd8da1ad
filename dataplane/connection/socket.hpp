// Nonblocking calls on stream sockets.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "base/port_range.hpp"
#include "dataplane/common/failure.hpp"
#include "dataplane/connection/socket_address.hpp"

namespace sluice::dataplane {

using base::ByteView;

base::Descriptor open_socket(int family);
void set_option(int socket, int level, int name, int value);
// Takes a free port of the range.
base::Descriptor listen_on(const base::IpAddress& address, const base::PortRange& ports);
// No delay, and keep-alives.
void tune_connection(int socket, std::chrono::milliseconds peer_timeout);
// These two have no name.
SocketAddress local_end_of(int socket);
SocketAddress remote_end_of(int socket);
// Whether the socket's packets to `remote` go through a network.
bool leaves_host(int socket, const SocketAddress& remote);

// These four give the bytes moved, or 0 if the call would have blocked. A connection that has ended
// is SLUICE_PEER_LOST.
std::size_t bytes_sent(ssize_t result);
std::size_t bytes_received(ssize_t result);
std::size_t send_some(int socket, ByteView bytes);
std::size_t receive_some(int socket, std::span<std::byte> room);

// Assembles one message after another, and never reads past the end of the current one.
template <base::Plain T>
class Incoming {
 public:
  std::optional<T> receive(int socket) {
    filled_ += receive_some(socket, base::writable_bytes_of(message_).subspan(filled_));
    if (filled_ < sizeof(T)) return std::nullopt;
    filled_ = 0;
    return message_;
  }

 private:
  T message_{};
  std::size_t filled_ = 0;
};

// Messages that the socket has not taken yet.
class Outgoing {
 public:
  template <base::Plain T>
  void push(const T& message) {
    base::append_value(bytes_, message);
  }
  // True if nothing is left.
  bool flush(int socket);

 private:
  base::Bytes bytes_;
};

}  // namespace sluice::dataplane
