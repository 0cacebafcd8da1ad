#include "dataplane/connection/acceptor.hpp"

#include <sys/eventfd.h>
#include <sys/socket.h>

namespace sluice::dataplane {
namespace {

constexpr int accepts_per_turn = 32;
constexpr std::chrono::milliseconds pause_after_failure{100};

Descriptor placeholder() { return Descriptor(eventfd(0, EFD_CLOEXEC)); }

Descriptor accept_next(int listener) {
  return Descriptor(uninterrupted(
      [&] { return accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); }));
}

// A new connection always has room for the handshake's few bytes.
void send_reply(int socket, const Reply& reply) {
  if (send_some(socket, bytes_of(reply)) != sizeof reply)
    throw Failure(SLUICE_PEER_LOST, "it takes no data");
}

}  // namespace

Gate::Gate(Reactor& reactor, plugin::Config config, const Protocol& protocol, Admit admit)
    : reactor_(reactor),
      config_(std::move(config)),
      identity_(new_identity(protocol)),
      admit_(std::move(admit)),
      patience_(std::min(longest_visit, config_.peer_timeout)),
      overdue_(reactor, [this] { dismiss_overdue(); }),
      resume_(reactor, [this] {
        for (Channel& listener : listeners_) listener.await_readable();
      }) {
  spare_ = placeholder();
  checked(spare_.get(), "eventfd");
}

void Gate::watch(Descriptor listener) {
  const auto on_ready = [this, index = listeners_.size()] {
    accept_from(*std::next(listeners_.begin(), index));
  };
  listeners_.emplace_back(reactor_, std::move(listener), on_ready).await_readable();
}

void Gate::accept_from(Channel& listener) {
  try {
    for (int i = 0; i < accepts_per_turn; ++i)
      if (!accept_one(listener.fd())) break;
    listener.await_readable();
  } catch (const std::exception&) {
    // The listener stays readable, so watching it now would spin.
    resume_.start(pause_after_failure);
    config_.log(SLUICE_LOG_INFO, current_failure().what());
  }
}

// These two return whether more connections may be waiting.
bool Gate::accept_one(int listener) {
  if (!spare_) spare_ = placeholder();
  Descriptor socket = accept_next(listener);
  if (!socket) {
    if (errno == EAGAIN) return false;
    if (errno == ECONNABORTED) return true;
    if (errno == EMFILE && spare_) return evict_dawdler() || accept_without_descriptors(listener);
    throw system_failure("accept");
  }
  if (lobby_.size() < lobby_size || evict_dawdler())
    seat(std::move(socket));
  else
    refuse(socket.get(), Verdict::come_again);
  return true;
}

bool Gate::accept_without_descriptors(int listener) {
  spare_ = Descriptor();
  Descriptor socket = accept_next(listener);
  const bool accepted = static_cast<bool>(socket);
  // Visitors may yet give their descriptors back.
  const Verdict verdict = lobby_.empty() ? Verdict::out_of_descriptors : Verdict::come_again;
  if (accepted) refuse(socket.get(), verdict);
  socket = Descriptor();
  spare_ = placeholder();
  if (accepted && verdict == Verdict::out_of_descriptors && !std::exchange(warned_, true))
    config_.log(SLUICE_LOG_WARNING, system_failure("turned a reader away", EMFILE).what());
  return accepted;
}

bool Gate::evict_dawdler() {
  if (lobby_.empty() || Clock::now() - lobby_.front().arrival < patience_ / 10) return false;
  dismiss_oldest();
  return true;
}

void Gate::seat(Descriptor socket) {
  overdue_.start(patience_);
  std::list<Visitor> newcomer(1);
  const auto place = newcomer.begin();
  place->channel.emplace(reactor_, std::move(socket), [this, place] { attend(place); });
  lobby_.splice(lobby_.end(), newcomer);
  attend(place);
}

void Gate::attend(Place visitor) {
  try {
    if (visitor->expected ? hear_proof(*visitor) : hear_hello(*visitor))
      return visitor->channel->await_readable();
  } catch (const std::exception& error) {
    config_.log(SLUICE_LOG_DEBUG, std::string("dropped an unproven peer: ") + error.what());
  }
  lobby_.erase(visitor);
}

// These two return whether the visitor stays in the lobby.
bool Gate::hear_hello(Visitor& visitor) {
  const int socket = visitor.channel->fd();
  const std::optional<Hello> hello = visitor.hello.receive(socket);
  if (!hello) return true;
  if (hello->writer.protocol.name != identity_.protocol.name)
    throw Failure(SLUICE_INVALID, "it sent garbage");
  if (hello->writer != identity_) {
    refuse(socket, Verdict::wrong_writer);
    return false;
  }
  const Meeting meeting{*hello, random_value<Nonce>(), local_end_of(socket).bytes};
  visitor.expected = prove(config_.secret, Prover::reader, meeting);
  send_reply(socket, {.protocol = identity_.protocol,
                      .verdict = Verdict::challenge,
                      .nonce = meeting.writer_nonce,
                      .proof = prove(config_.secret, Prover::writer, meeting)});
  return true;
}

bool Gate::hear_proof(Visitor& visitor) {
  const int socket = visitor.channel->fd();
  const std::optional<Proof> proof = visitor.proof.receive(socket);
  if (!proof) return true;
  if (!proofs_match(*proof, *visitor.expected)) {
    refuse(socket, Verdict::denied);
    throw Failure(SLUICE_DENIED, "it does not know the secret");
  }
  send_reply(socket, {identity_.protocol, Verdict::welcome});
  admit_(visitor.channel->release());
  return false;
}

void Gate::dismiss_oldest() {
  refuse(lobby_.front().channel->fd(), Verdict::come_again);
  lobby_.pop_front();
}

void Gate::dismiss_overdue() {
  const Clock::time_point cutoff = Clock::now() - patience_;
  while (!lobby_.empty() && lobby_.front().arrival <= cutoff) dismiss_oldest();
  if (!lobby_.empty()) overdue_.start(lobby_.front().arrival - cutoff);
}

void Gate::refuse(int socket, Verdict verdict) const {
  Reply reply{identity_.protocol, verdict};
  if (verdict == Verdict::out_of_descriptors)
    reply.descriptor_limit = static_cast<std::uint32_t>(descriptor_limit());
  try {
    send_reply(socket, reply);
  } catch (const Failure&) {
    // It has left already, and needs no reason.
  }
}

}  // namespace sluice::dataplane
