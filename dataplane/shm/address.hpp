// A writer's address: its identity, and where its abstract Unix socket can be seen from.
#pragma once

#include "dataplane/connection/handshake.hpp"

namespace sluice::dataplane::shm {

inline constexpr Protocol protocol{{"sluice-shm"}, 2};

// Abstract sockets belong to one network namespace of one running kernel. What /proc does not tell
// stays zero.
struct Locality {
  static Locality here();

  std::array<char, 40> boot_id{};
  std::uint64_t network_namespace = 0;
};

struct WriterAddress {
  // Throws SLUICE_INVALID.
  static WriterAddress parse(ByteView bytes);

  // Throws SLUICE_UNAVAILABLE if the socket cannot be seen from there.
  void require_reach_from(const Locality& reader) const;
  // An abstract socket leaves no file behind, however its process ends.
  [[nodiscard]] SocketAddress endpoint() const;

  Identity writer;
  Locality locality;
};

}  // namespace sluice::dataplane::shm
