#include "dataplane/sockets/stream/stream.hpp"

#include <sys/socket.h>

#include "dataplane/connection/socket.hpp"
#include "dataplane/sockets/stream/send_file.hpp"

namespace sluice::dataplane::sockets {
namespace {

msghdr message_of(Pieces pieces) {
  return {.msg_iov = const_cast<iovec*>(pieces.data()), .msg_iovlen = pieces.size()};
}

}  // namespace

void PieceCursor::advance(std::size_t bytes) {
  passed_ += bytes;
  for (offset_ += bytes; !at_end() && offset_ >= rest_.front().iov_len; rest_ = rest_.subspan(1))
    offset_ -= rest_.front().iov_len;
}

std::size_t PieceCursor::gather(std::span<std::byte> room) {
  std::size_t done = 0;
  while (!at_end() && done < room.size()) {
    const std::size_t size = std::min(front().size(), room.size() - done);
    std::memcpy(&room[done], front().data(), size);
    advance(size);
    done += size;
  }
  return done;
}

std::size_t PieceCursor::scatter(ByteView bytes) {
  std::size_t done = 0;
  while (!at_end() && done < bytes.size()) {
    const std::size_t size = std::min(front().size(), bytes.size() - done);
    std::memcpy(front().data(), &bytes[done], size);
    advance(size);
    done += size;
  }
  return done;
}

std::size_t PlainStream::receive(Pieces room) {
  msghdr message = message_of(room);
  const std::size_t received =
      bytes_received(base::uninterrupted([&] { return recvmsg(socket_, &message, 0); }));
  received_ += received;
  return received;
}

std::size_t PlainStream::send(Pieces pieces, bool more) {
  const msghdr message = message_of(pieces);
  const int flags = MSG_NOSIGNAL | (more ? MSG_MORE : 0);
  const std::size_t sent =
      bytes_sent(base::uninterrupted([&] { return sendmsg(socket_, &message, flags); }));
  sent_ += sent;
  return sent;
}

std::optional<std::size_t> PlainStream::send_from_file(int file, std::uint64_t offset,
                                                       std::size_t length) {
  const std::optional<std::size_t> sent = send_file(socket_, file, offset, length);
  sent_ += sent.value_or(0);
  return sent;
}

}  // namespace sluice::dataplane::sockets
