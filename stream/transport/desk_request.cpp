#include "stream/transport/desk_request.hpp"

#include <sys/socket.h>

#include "base/system_error.hpp"
#include "runtime/failure.hpp"

namespace sluice::stream {

DeskRequest::DeskRequest(const std::vector<control::TcpEndpoint>& port, ByteView question,
                         const plugin::Secret& secret, const control::Proxy& proxy)
    : secret_(secret), question_(seal_note(question, secret)) {
  for (const control::TcpEndpoint& endpoint : port)
    attempts_.push_back({control::Knock(endpoint, proxy), endpoint});
}

std::optional<Bytes> DeskRequest::poll() {
  for (auto attempt = attempts_.begin(); attempt != attempts_.end();) try {
      if (std::optional<Bytes> answer = advance(*attempt)) {
        attempts_.splice(attempts_.begin(), attempts_, attempt);
        return answer;
      }
      ++attempt;
    } catch (const plugin::Failure& failure) {
      lacks_descriptors_ |= !shortage_advice(attempt->connection.error()).empty();
      failures_.push_back(fmt::format("{}: {}", attempt->endpoint.url(), failure.what()));
      attempt = attempts_.erase(attempt);
    }
  if (!attempts_.empty()) return std::nullopt;
  throw plugin::Failure(lacks_descriptors_ ? SLUICE_EXHAUSTED : SLUICE_PEER_LOST,
                        listed(failures_, "; "));
}

std::vector<pollfd> DeskRequest::descriptors() const {
  std::vector<pollfd> all;
  for (const Attempt& attempt : attempts_) {
    all.push_back(attempt.connection.descriptor());
    if (attempt.has_asked) all.back().events = POLLIN;
  }
  return all;
}

std::optional<Bytes> DeskRequest::advance(Attempt& attempt) {
  constexpr std::uint64_t longest_answer = 64 * MiB;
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

  std::array<std::byte, 64 * KiB> room;
  const ssize_t size = recv(socket, room.data(), room.size(), 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  if (size <= 0) throw give_up(size == 0 ? "it hung up" : describe_errno(errno));
  append(attempt.answer, std::span(room).first(size));
  bytes_received_ += size;
  if (attempt.answer.size() <
      std::min(size_of_note(attempt.answer).value_or(UINT64_MAX), longest_answer))
    return std::nullopt;
  std::optional<Bytes> answer = open_note(attempt.answer, secret_);
  if (!answer) throw give_up("something else listens there");
  return answer;
}

}  // namespace sluice::stream
