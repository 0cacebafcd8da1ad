#include "dataplane/sockets/send_file.hpp"

#include <sys/sendfile.h>

#include <csignal>

#include "dataplane/connection/socket.hpp"

namespace sluice::dataplane::sockets {
namespace {

// sendfile has no MSG_NOSIGNAL. Its SIGPIPE goes to the calling thread, so it is blocked there and
// taken back. With valid arguments, the calls on signal sets and masks cannot fail.
class SigpipeShield {
 public:
  SigpipeShield() {
    sigemptyset(&sigpipe_);
    sigaddset(&sigpipe_, SIGPIPE);
    sigset_t signals;
    pthread_sigmask(SIG_BLOCK, &sigpipe_, &signals);
    was_blocked_ = sigismember(&signals, SIGPIPE) == 1;
    was_pending_ = was_blocked_ && sigpending(&signals) == 0 && sigismember(&signals, SIGPIPE) == 1;
  }
  SigpipeShield(const SigpipeShield&) = delete;
  SigpipeShield& operator=(const SigpipeShield&) = delete;
  ~SigpipeShield() {
    if (!was_blocked_) pthread_sigmask(SIG_UNBLOCK, &sigpipe_, nullptr);
  }

  // One that was pending before is the application's.
  void take_back() const {
    const timespec at_once{};
    if (!was_pending_) uninterrupted([&] { return sigtimedwait(&sigpipe_, nullptr, &at_once); });
  }

 private:
  sigset_t sigpipe_{};
  bool was_blocked_;
  bool was_pending_;
};

}  // namespace

std::optional<std::size_t> send_file(int socket, int file, std::uint64_t offset,
                                     std::size_t length) {
  const SigpipeShield shield;
  auto position = static_cast<off_t>(offset);
  const ssize_t sent = uninterrupted([&] { return sendfile(socket, file, &position, length); });
  const int error = sent < 0 ? errno : 0;
  if (error == EAGAIN) return 0;
  // A call that sent a part may have met the broken pipe too.
  if (sent != static_cast<ssize_t>(length)) shield.take_back();
  if (sent > 0) return sent;
  if (sent == 0 || error == EINVAL || error == ENOSYS || error == EMFILE) return std::nullopt;
  throw system_failure("sendfile", error);
}

}  // namespace sluice::dataplane::sockets
