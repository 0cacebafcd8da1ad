#include "stream/transport/plane_request.hpp"

#include <sys/socket.h>

#include "base/system_error.hpp"
#include "runtime/failure.hpp"

namespace sluice::stream {

PlaneRequest::PlaneRequest(const std::vector<control::TcpEndpoint>& port, std::string_view plane,
                           const plugin::Secret& secret)
    : secret_(secret), question_(seal_note(std::as_bytes(std::span(plane)), secret)) {
  for (const control::TcpEndpoint& endpoint : port)
    attempts_.push_back({control::Knock(endpoint, std::nullopt), endpoint.url()});
}

std::optional<Bytes> PlaneRequest::poll() {
  for (auto attempt = attempts_.begin(); attempt != attempts_.end();) try {
      if (std::optional<Bytes> grant = advance(*attempt)) return grant;
      ++attempt;
    } catch (const plugin::Failure& failure) {
      lacks_descriptors_ |= !shortage_advice(attempt->connection.error()).empty();
      failures_.push_back(fmt::format("{}: {}", attempt->url, failure.what()));
      attempt = attempts_.erase(attempt);
    }
  if (!attempts_.empty()) return std::nullopt;
  throw plugin::Failure(
      lacks_descriptors_ ? SLUICE_EXHAUSTED : SLUICE_PEER_LOST,
      fmt::format("cannot ask the writer to open it ({}); if a firewall is in the way, set the "
                  "writer's PortRange, or put this plane first in its DataTransport",
                  listed(failures_, "; ")));
}

std::optional<Bytes> PlaneRequest::advance(Attempt& attempt) const {
  constexpr std::uint64_t longest_grant = 64 * MiB;
  const auto give_up = [](const std::string& cause) {
    return plugin::Failure(SLUICE_FAILED, cause);
  };
  const control::Knock::Outcome outcome = attempt.connection.poll();
  if (outcome == control::Knock::Outcome::pending) return std::nullopt;
  if (outcome != control::Knock::Outcome::answered) throw give_up(attempt.connection.cause());

  // A new connection always has room for these few bytes.
  const int socket = attempt.connection.descriptor().fd;
  if (!std::exchange(attempt.has_asked, true) &&
      send(socket, question_.data(), question_.size(), MSG_NOSIGNAL) != std::ssize(question_))
    throw give_up(describe_errno(errno));

  std::array<std::byte, 16 * KiB> room;
  const ssize_t size = recv(socket, room.data(), room.size(), 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  if (size <= 0) throw give_up(size == 0 ? "it hung up" : describe_errno(errno));
  append(attempt.answer, std::span(room).first(size));
  if (attempt.answer.size() <
      std::min(size_of_note(attempt.answer).value_or(UINT64_MAX), longest_grant))
    return std::nullopt;
  std::optional<Bytes> grant = open_note(attempt.answer, secret_);
  if (!grant) throw give_up("something else listens there");
  return grant;
}

}  // namespace sluice::stream
