#include "stream/transport/plane_desk.hpp"

#include <sys/socket.h>

#include "base/system_error.hpp"
#include "runtime/failure.hpp"
#include "runtime/wait.hpp"

namespace sluice::stream {

using namespace std::chrono_literals;

PlaneDesk::PlaneDesk(const LivenessPort& port, const plugin::Secret& secret, Grant grant,
                     const Log& log)
    : port_(port),
      secret_(secret),
      grant_(std::move(grant)),
      log_(log),
      thread_([this](const std::stop_token& stop, int stop_fd) { serve(stop, stop_fd); }) {}

void PlaneDesk::serve(const std::stop_token& stop, int stop_fd) noexcept {
  while (!stop.stop_requested()) try {
      std::vector<pollfd> descriptors{{stop_fd, POLLIN, 0}};
      for (const Descriptor& listener : port_.listeners())
        descriptors.push_back({listener.get(), POLLIN, 0});
      sleep_on(descriptors, 1h);
      for (const pollfd& listener : std::span(descriptors).subspan(1))
        if (listener.revents != 0) answer(listener.fd, stop_fd);
    } catch (const std::exception& error) {
      log_(Log::info, "cannot answer a reader that asks for a plane: {}", error.what());
      pollfd stopped{stop_fd, POLLIN, 0};
      poll(&stopped, 1, 100);  // It may be short of descriptors, and its listener still readable.
    }
}

// The port defers accepting until bytes have come, and a question is one small packet. So nobody
// who lacks the secret is waited for.
void PlaneDesk::answer(int listener, int stop_fd) {
  const Descriptor socket(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket && !shortage_advice(errno).empty()) fail_system("accept a connection", errno);
  std::array<std::byte, KiB> room;
  const ssize_t size = socket ? recv(socket.get(), room.data(), room.size(), 0) : 0;
  const std::optional<Bytes> plane =
      open_note(std::span(room).first(std::max<ssize_t>(size, 0)), secret_);
  if (!plane) return;

  const Bytes note =
      seal_note(grant_({reinterpret_cast<const char*>(plane->data()), plane->size()}), secret_);
  const Deadline deadline = Clock::now() + 2s;
  for (ByteView rest = note; !rest.empty() && Clock::now() < deadline;) {
    std::array waits{pollfd{socket.get(), POLLOUT, 0}, pollfd{stop_fd, POLLIN, 0}};
    sleep_on(waits, deadline - Clock::now());
    const ssize_t sent = send(socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if ((sent < 0 && errno != EAGAIN) || waits[1].revents != 0) return;
    rest = rest.subspan(std::max<ssize_t>(sent, 0));
  }
}

}  // namespace sluice::stream
