// A short message with a file descriptor attached, over a Unix socket.
#pragma once

#include <sys/types.h>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"

namespace sluice::inline base {

// Gives what sendmsg does, with its errno, and raises no SIGPIPE. `fd` may be -1, for none.
ssize_t send_with_descriptor(int socket, ByteView message, int fd);

struct ReceivedMessage {
  ssize_t size;  // What recvmsg gave. If it is negative, errno says why.
  Descriptor descriptor;
  bool descriptor_dropped = false;  // By the kernel, because this process has none left.
};

// Takes one descriptor at most. The kernel closes any others.
ReceivedMessage receive_with_descriptor(int socket, std::span<std::byte> room);

}  // namespace sluice::inline base
