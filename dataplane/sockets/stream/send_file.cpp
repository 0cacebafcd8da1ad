#include "dataplane/sockets/stream/send_file.hpp"

#include <sys/sendfile.h>

#include "base/signals.hpp"
#include "dataplane/common/failure.hpp"

namespace sluice::dataplane::sockets {

std::optional<std::size_t> send_file(int socket, int file, std::uint64_t offset,
                                     std::size_t length) {
  base::MutedSigpipe muted;  // sendfile has no MSG_NOSIGNAL.
  auto position = static_cast<off_t>(offset);
  const ssize_t sent =
      base::uninterrupted([&] { return sendfile(socket, file, &position, length); });
  const int error = sent < 0 ? errno : 0;
  // A call that sent a part may have met the broken pipe too.
  if (error == EAGAIN || sent == static_cast<ssize_t>(length)) muted.none_was_raised();
  if (error == EAGAIN) return 0;
  if (sent > 0) return sent;
  if (sent == 0 || error == EINVAL || error == ENOSYS || error == EMFILE) return std::nullopt;
  throw system_failure("sendfile", error);
}

}  // namespace sluice::dataplane::sockets
