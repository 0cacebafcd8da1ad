#include "dataplane/sockets/reader_connection.hpp"

namespace sluice::dataplane::sockets {

void Session::advance() {
  if (answers_.empty()) take_requests();
  answers_.send(channel_.fd(), batch_);
  if (answers_.empty())
    channel_.await_readable();
  else
    channel_.await_writable();
}

void Session::take_requests() {
  buffered_ += receive_some(channel_.fd(), std::span(buffer_).subspan(buffered_));
  ByteView rest = std::span(buffer_).first(buffered_);
  while (const std::optional<Request> request = Request::parse(rest)) {
    answers_.add(*request, regions_.find(request->header().region));
    rest = rest.subspan(request->size());
  }
  std::memmove(buffer_.data(), rest.data(), rest.size());
  buffered_ = rest.size();
}

}  // namespace sluice::dataplane::sockets
