// The shm plane's wire format, after the handshake.
//
//   reader -> RegionId                           any number of these, without waiting
//   writer -> Grant, with the region's memfd     in the same order
//
// Both messages are short, and a Unix socket passes a short message whole or not at all.
#pragma once

#include "dataplane/common/regions.hpp"
#include "dataplane/connection/socket.hpp"

namespace sluice::dataplane::shm {

struct Grant {
  RegionId region;
  std::uint64_t length;  // 0, and no memfd, if the writer has no such region.
};

struct ReceivedGrant {
  Grant grant;
  base::Descriptor memfd;
  bool memfd_dropped;  // By the kernel, because this process has no descriptor left.
};

// False if the socket is full. `memfd` may be -1.
bool send_grant(int socket, Grant grant, int memfd);

// Empty if none has arrived.
std::optional<ReceivedGrant> receive_grant(int socket);

}  // namespace sluice::dataplane::shm
