#include "dataplane/sockets/reader_connection.hpp"

#include "dataplane/sockets/stream/tls_stream.hpp"

namespace sluice::dataplane::sockets {

TcpReaderConnection::TcpReaderConnection(Reactor& reactor, base::Descriptor socket,
                                         const Session& session, const RegionTable& regions,
                                         Workspace& workspace, Callback on_ready)
    : regions_(regions),
      io_vector_(workspace.io_vector),
      socket_(reactor, std::move(socket), std::move(on_ready)),
      stream_(open_stream(socket_.fd(), SLUICE_ROLE_WRITER, session, workspace.spares)) {
  if (session.compression != SLUICE_COMPRESSION_OFF)
    frames_.emplace(reactor, socket_.fd(), *stream_, session, workspace.spares);
}

void TcpReaderConnection::advance() {
  if (!stream_->establish()) return socket_.await_readable();
  if (!is_answering()) take_requests();
  // The turn is not over just before a trailer, which the reader is waiting for.
  if (frames_)
    frames_->send(responses_, io_vector_);
  else
    responses_.send(*stream_, io_vector_, bytes_per_turn + sizeof(Trailer));
  if (!stream_->flush() || is_answering() || more_requests_)
    socket_.await_writable();
  else
    socket_.await_readable();
}

void TcpReaderConnection::take_requests() {
  buffered_ += stream_->receive_into(std::span(buffer_).subspan(buffered_));
  more_requests_ = buffered_ == buffer_.size();
  ByteView rest = std::span(buffer_).first(buffered_);
  while (const std::optional<ReadRequest> request = ReadRequest::parse(rest)) {
    responses_.add(*request, regions_.find(request->header().region));
    rest = rest.subspan(request->size());
  }
  std::memmove(buffer_.data(), rest.data(), rest.size());
  buffered_ = rest.size();
}

}  // namespace sluice::dataplane::sockets
