#include "dataplane/connection/writer_connection.hpp"

namespace sluice::dataplane {

Link::Link(ReaderHub& hub, const Identity& writer, std::string medium)
    : hub_(hub),
      medium_(std::move(medium)),
      dialer_(hub.reactor, hub.config, writer,
              {[this](Descriptor socket, const Endpoint& to) { open(std::move(socket), to); },
               [this](const Failure& failure) { break_off(failure); }}) {}

plugin::Finding Link::describe() const {
  std::string detail = "to " + writer_name_;
  if (!channel_) detail = failure_ ? failure_->what() : "trying " + dialer_.account();
  return {SLUICE_FINDING_CHOSEN, medium_, detail};
}

void Link::throw_if_broken() const {
  if (failure_) throw Failure(*failure_);
}

void Link::open(Descriptor socket, const Endpoint& endpoint) {
  if (failure_) return;
  writer_name_ = endpoint.name;
  configure(socket.get());
  channel_.emplace(hub_.reactor, std::move(socket), [this] { advance(); });
  advance();
}

void Link::advance() {
  try {
    if (channel_) exchange();
  } catch (const std::exception&) {
    const Failure cause = current_failure();
    break_off({cause.status(), "lost the writer at " + writer_name_ + ": " + cause.what()});
  }
}

void Link::break_off(const Failure& failure) {
  channel_.reset();
  failure_ = failure;
  fail_pending(failure);
}

}  // namespace sluice::dataplane
