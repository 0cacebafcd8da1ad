#include "stream/transport/desk.hpp"

#include <sys/socket.h>

#include <array>

#include "base/system_error.hpp"

namespace sluice::stream {

using namespace std::chrono_literals;

Desk::Desk(const LivenessPort& port, const plugin::Secret& secret, Answer answer, Seconds patience,
           const Log& log)
    : port_(port),
      secret_(secret),
      answer_(std::move(answer)),
      patience_(patience),
      log_(log),
      thread_([this](const std::stop_token& stop, int stop_fd) { serve(stop, stop_fd); }) {}

void Desk::serve(const std::stop_token& stop, int stop_fd) noexcept {
  constexpr std::size_t most_replies = 8;  // Each may hold some MiB.
  while (!stop.stop_requested()) try {
      std::vector<pollfd> descriptors;
      if (replies_.size() < most_replies)
        for (const Descriptor& listener : port_.listeners())
          descriptors.push_back({listener.get(), POLLIN, 0});
      const std::size_t listeners = descriptors.size();
      for (const Reply& reply : replies_) descriptors.push_back({reply.socket.get(), POLLOUT, 0});
      descriptors.push_back({stop_fd, POLLIN, 0});
      sleep_on(descriptors, replies_.empty() ? Clock::duration(1h) : 100ms);
      for (const pollfd& listener : std::span(descriptors).first(listeners))
        if (listener.revents != 0) take_question(listener.fd);
      std::erase_if(replies_, [this](Reply& reply) { return is_done_with(reply); });
    } catch (const std::exception& error) {
      log_(Log::info, "cannot answer a reader's question: {}", error.what());
      pollfd stopped{stop_fd, POLLIN, 0};
      poll(&stopped, 1, 100);  // It may be short of descriptors, and its listener still readable.
    }
}

// The port defers accepting until bytes have come, and a question is one small packet. So nobody
// who lacks the secret is waited for.
void Desk::take_question(int listener) {
  Descriptor socket(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket && !shortage_advice(errno).empty()) fail_system("accept a connection", errno);
  std::array<std::byte, KiB> room;
  const ssize_t size = socket ? recv(socket.get(), room.data(), room.size(), 0) : 0;
  const std::optional<Bytes> question =
      open_note(std::span(room).first(std::max<ssize_t>(size, 0)), secret_);
  if (!question) return;
  Bytes note = seal_note(answer_(wire::verified<wire::Question>(*question)), secret_);
  replies_.push_back({std::move(socket), std::move(note), 0, deadline_after(patience_)});
}

bool Desk::is_done_with(Reply& reply) const {
  const ByteView rest = ByteView(reply.note).subspan(reply.sent);
  const ssize_t sent = send(reply.socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
  if (sent < 0) return errno != EAGAIN || Clock::now() > reply.deadline;
  reply.sent += sent;
  reply.deadline = deadline_after(patience_);
  return reply.sent == reply.note.size();
}

}  // namespace sluice::stream
