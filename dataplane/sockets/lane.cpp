#include "dataplane/sockets/lane.hpp"

#include <cmath>

#include "dataplane/sockets/stream/codec.hpp"
#include "dataplane/sockets/stream/tls_stream.hpp"

namespace sluice::dataplane::sockets {

// A lone request leaves at once. Those behind it leave together, in the next poll.
void Lane::request(const std::shared_ptr<SharedRead>& read, RegionId region,
                   std::span<const sluice_segment> segments, std::uint64_t element_size) {
  const bool was_idle = reads_.empty();
  if (socket_ && !was_idle) socket_->await_writable();
  reads_.add(read, region, segments, element_size);
  if (was_idle) advance();
}

void Lane::configure(int socket, const Session& session) {
  tune_connection(socket, shared_.config.peer_timeout);
  session_ = session;
  stream_ = open_stream(socket, SLUICE_ROLE_READER, session, workspace_.spares);
  if (session.compression != SLUICE_COMPRESSION_OFF) frames_.emplace(*stream_, workspace_.spares);
}

std::string Lane::remarks() const {
  const std::string way = (session_.through_proxy ? " through " + shared_.config.proxy : "") +
                          (session_.encrypted ? ", encrypted" : ", not encrypted");
  const std::optional<double> ratio = frames_ ? frames_->ratio() : std::nullopt;
  if (!ratio) return way + ", not compressed";
  const long tenths = std::lround(*ratio * 10);
  return way + ", compressed " + std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) +
         " to 1 by " + codec_name(session_.compression);
}

void Lane::exchange() {
  if (!stream_->establish()) return socket_->await_readable();
  const bool answers_due = std::exchange(asked_, true);
  if (!reads_.send(*stream_)) socket_->await_writable();
  Source& answers = frames_ ? static_cast<Source&>(*frames_) : *stream_;
  // What is left after a turn may lie in a buffer, where it does not make the socket readable.
  if (answers_due && reads_.receive(answers, workspace_.io_vector)) socket_->await_writable();
  if (reads_.empty())
    asked_ = false;
  else
    socket_->await_readable();
}

}  // namespace sluice::dataplane::sockets
