// Descriptors, nonblocking socket calls, and system errors as the ABI's failures.
#pragma once

#include <ifaddrs.h>
#include <sys/types.h>

#include <cerrno>
#include <memory>
#include <optional>
#include <string_view>

#include "base/descriptor.hpp"
#include "dataplane/common/bytes.hpp"
#include "dataplane/connection/socket_address.hpp"

namespace sluice::dataplane {

using base::Descriptor;

// When a resource has run out, the text names it and its limit.
Failure system_failure(std::string_view call, int error = errno);

// The exception being handled.
Failure current_failure();

std::uint64_t descriptor_limit();
// The sysctl that limits them, with its value.
std::string ephemeral_ports();

template <class Result>
Result checked(Result result, std::string_view call) {
  if (result < 0) throw system_failure(call);
  return result;
}

template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

// The head of the kernel's list.
using InterfaceAddresses = std::unique_ptr<ifaddrs, decltype(&freeifaddrs)>;
InterfaceAddresses interface_addresses();

// A nonblocking stream socket.
Descriptor open_socket(int family);
void set_option(int socket, int level, int name, int value);
// It has no name.
SocketAddress local_end_of(int socket);

// These four give the bytes moved, or 0 if the call would have blocked. A connection that has ended
// is SLUICE_PEER_LOST.
std::size_t bytes_sent(ssize_t result);
std::size_t bytes_received(ssize_t result);
std::size_t send_some(int socket, ByteView bytes);
std::size_t receive_some(int socket, std::span<std::byte> room);

// Assembles one message after another, and never reads past the end of the current one.
template <Message T>
class Incoming {
 public:
  std::optional<T> receive(int socket) {
    filled_ += receive_some(socket, writable_bytes_of(message_).subspan(filled_));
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
  template <Message T>
  void push(const T& message) {
    append(bytes_, message);
  }
  // True if nothing is left.
  bool flush(int socket);

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace sluice::dataplane
