#include "dataplane/shm/grant.hpp"

#include <sys/socket.h>

namespace sluice::dataplane::shm {
namespace {

// A grant with room for one descriptor and no more, so the kernel closes any others.
struct Envelope : plugin::Pinned {
  explicit Envelope(Grant& grant) : body{&grant, sizeof grant} {}

  iovec body;
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &body,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = CMSG_LEN(sizeof(int))};
};

}  // namespace

bool send_grant(int socket, Grant grant, int memfd) {
  Envelope envelope(grant);
  cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.message);
  rights->cmsg_len = CMSG_LEN(sizeof memfd);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &memfd, sizeof memfd);
  if (memfd < 0) envelope.message.msg_controllen = 0;
  const auto send = [&] { return sendmsg(socket, &envelope.message, MSG_NOSIGNAL); };
  return bytes_sent(uninterrupted(send)) > 0;
}

std::optional<ReceivedGrant> receive_grant(int socket) {
  Grant grant{};
  Envelope envelope(grant);
  const auto receive = [&] { return recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC); };
  const std::size_t size = bytes_received(uninterrupted(receive));
  if (size == 0) return std::nullopt;
  int memfd = -1;
  const cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.message);
  if (rights != nullptr && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS)
    std::memcpy(&memfd, CMSG_DATA(rights), sizeof memfd);
  ReceivedGrant received{grant, Descriptor(memfd),
                         memfd < 0 && (envelope.message.msg_flags & MSG_CTRUNC) != 0};
  if (size != sizeof grant) throw Failure(SLUICE_FAILED, "it sent garbage");
  return received;
}

}  // namespace sluice::dataplane::shm
