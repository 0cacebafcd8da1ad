#include "dataplane/connection/writer_connection.hpp"

namespace sluice::dataplane {

WriterConnection::WriterConnection(ReaderShared& shared, const Identity& writer, std::string medium)
    : shared_(shared),
      medium_(std::move(medium)),
      connector_(shared.reactor, shared.config, writer,
                 {[this](base::Descriptor socket, const SocketAddress& to, const Session& session) {
                    open(std::move(socket), to, session);
                  },
                  [this](const Failure& failure) { break_off(failure); }}) {}

plugin::Finding WriterConnection::finding() const {
  if (socket_) return {SLUICE_FINDING_CHOSEN, medium_, "to " + endpoint_.name + remarks()};
  return {SLUICE_FINDING_CHOSEN, medium_,
          failure_ ? failure_->what() : "trying " + connector_.account()};
}

void WriterConnection::throw_if_broken() const {
  if (failure_) throw Failure(*failure_);
}

void WriterConnection::open(base::Descriptor socket, const SocketAddress& endpoint,
                            const Session& session) {
  if (failure_) return;
  endpoint_ = endpoint;
  configure(socket.get(), session);
  socket_.emplace(shared_.reactor, std::move(socket), [this] { advance(); });
  advance();
}

void WriterConnection::advance() {
  try {
    if (socket_) exchange();
  } catch (const std::exception&) {
    const Failure cause = current_failure();
    break_off({cause.status(), "lost the writer at " + endpoint_.name + ": " + cause.what()});
  }
}

void WriterConnection::break_off(const Failure& failure) {
  socket_.reset();
  failure_ = failure;
  fail_pending(failure);
}

}  // namespace sluice::dataplane
