#include "dataplane/shm/grant.hpp"

#include "base/descriptor_passing.hpp"

namespace sluice::dataplane::shm {

bool send_grant(int socket, Grant grant, int memfd) {
  return bytes_sent(base::send_with_descriptor(socket, base::bytes_of(grant), memfd)) > 0;
}

std::optional<ReceivedGrant> receive_grant(int socket) {
  Grant grant{};
  base::ReceivedMessage message =
      base::receive_with_descriptor(socket, base::writable_bytes_of(grant));
  const std::size_t size = bytes_received(message.size);
  if (size == 0) return std::nullopt;
  if (size != sizeof grant) throw Failure(SLUICE_FAILED, "it sent garbage");
  return ReceivedGrant{grant, std::move(message.descriptor), message.descriptor_dropped};
}

}  // namespace sluice::dataplane::shm
