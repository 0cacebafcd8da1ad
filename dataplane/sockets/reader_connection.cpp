#include "dataplane/sockets/reader_connection.hpp"

namespace sluice::dataplane::sockets {

void TcpReaderConnection::advance() {
  if (responses_.empty()) take_requests();
  responses_.send(socket_.fd(), io_vector_);
  if (responses_.empty())
    socket_.await_readable();
  else
    socket_.await_writable();
}

void TcpReaderConnection::take_requests() {
  buffered_ += receive_some(socket_.fd(), std::span(buffer_).subspan(buffered_));
  ByteView rest = std::span(buffer_).first(buffered_);
  while (const std::optional<ReadRequest> request = ReadRequest::parse(rest)) {
    responses_.add(*request, regions_.find(request->header().region));
    rest = rest.subspan(request->size());
  }
  std::memmove(buffer_.data(), rest.data(), rest.size());
  buffered_ = rest.size();
}

}  // namespace sluice::dataplane::sockets
