#include "base/descriptor_passing.hpp"

#include <sys/socket.h>

#include <array>

#include "base/system_error.hpp"

namespace sluice::inline base {
namespace {

struct Envelope {
  explicit Envelope(ByteView message)
      : body{const_cast<std::byte*>(message.data()), message.size()} {}
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  iovec body;
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> attachment{};
  // No room for padding, in which the kernel would deliver a second descriptor.
  msghdr header{.msg_iov = &body,
                .msg_iovlen = 1,
                .msg_control = attachment.data(),
                .msg_controllen = CMSG_LEN(sizeof(int))};
};

}  // namespace

ssize_t send_with_descriptor(int socket, ByteView message, int fd) {
  Envelope envelope(message);
  cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_len = CMSG_LEN(sizeof fd);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  if (fd < 0) envelope.header.msg_controllen = 0;
  return uninterrupted([&] { return sendmsg(socket, &envelope.header, MSG_NOSIGNAL); });
}

ReceivedMessage receive_with_descriptor(int socket, std::span<std::byte> room) {
  Envelope envelope(room);
  const ssize_t size =
      uninterrupted([&] { return recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC); });
  if (size < 0) return {size};
  int fd = -1;
  const cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.header);
  if (rights != nullptr && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS)
    std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  return {size, Descriptor(fd), fd < 0 && (envelope.header.msg_flags & MSG_CTRUNC) != 0};
}

}  // namespace sluice::inline base
