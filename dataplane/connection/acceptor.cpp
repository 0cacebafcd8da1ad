#include "dataplane/connection/acceptor.hpp"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/limits.hpp"
#include "base/random.hpp"

namespace sluice::dataplane {
namespace {

constexpr int accepts_per_turn = 32;
constexpr std::chrono::milliseconds pause_after_failure{100};

base::Descriptor placeholder() { return base::Descriptor(eventfd(0, EFD_CLOEXEC)); }

base::Descriptor accept_next(int listener) {
  return base::Descriptor(base::uninterrupted(
      [&] { return accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); }));
}

// A new connection always has room for the handshake's few bytes.
void send_reply(int socket, const Reply& reply) {
  if (send_some(socket, base::bytes_of(reply)) != sizeof reply)
    throw Failure(SLUICE_PEER_LOST, "it takes no data");
}

}  // namespace

Acceptor::Acceptor(Reactor& reactor, plugin::Config config, const Protocol& protocol, Admit admit)
    : reactor_(reactor),
      config_(std::move(config)),
      identity_(new_identity(protocol)),
      admit_(std::move(admit)),
      patience_(std::min(longest_handshake, config_.peer_timeout)),
      overdue_(reactor, [this] { dismiss_overdue(); }),
      resume_(reactor, [this] {
        for (WatchedSocket& listener : listeners_) listener.await_readable();
      }) {
  spare_ = placeholder();
  checked(spare_.get(), "eventfd");
}

void Acceptor::watch(base::Descriptor listener) {
  const auto on_ready = [this, index = listeners_.size()] {
    accept_from(*std::next(listeners_.begin(), index));
  };
  listeners_.emplace_back(reactor_, std::move(listener), on_ready).await_readable();
}

void Acceptor::accept_from(WatchedSocket& listener) {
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
bool Acceptor::accept_one(int listener) {
  if (!spare_) spare_ = placeholder();
  base::Descriptor socket = accept_next(listener);
  if (!socket) {
    if (errno == EAGAIN) return false;
    if (errno == ECONNABORTED) return true;
    if (errno == EMFILE && spare_) return evict_slowest() || accept_without_descriptors(listener);
    throw system_failure("accept");
  }
  if (base::DescriptorReserve().holds(socket.get()))
    turn_away(socket.get());
  else if (pending_.size() < most_pending || evict_slowest())
    add_pending(std::move(socket));
  else
    refuse(socket.get(), ReplyCode::come_again);
  return true;
}

bool Acceptor::accept_without_descriptors(int listener) {
  spare_ = base::Descriptor();
  base::Descriptor socket = accept_next(listener);
  const bool accepted = static_cast<bool>(socket);
  if (accepted) turn_away(socket.get());
  socket = base::Descriptor();
  spare_ = placeholder();
  return accepted;
}

void Acceptor::turn_away(int socket) {
  // Pending connections may yet give their descriptors back.
  const ReplyCode code = pending_.empty() ? ReplyCode::out_of_descriptors : ReplyCode::come_again;
  refuse(socket, code);
  evict_slowest();
  if (code == ReplyCode::out_of_descriptors && !std::exchange(warned_, true))
    config_.log(SLUICE_LOG_WARNING, system_failure("turned a reader away", EMFILE).what());
}

bool Acceptor::evict_slowest() {
  if (pending_.empty() || Clock::now() - pending_.front().arrival < patience_ / 10) return false;
  dismiss_oldest();
  return true;
}

void Acceptor::add_pending(base::Descriptor socket) {
  overdue_.start(patience_);
  std::list<PendingConnection> newcomer(1);
  const auto place = newcomer.begin();
  place->socket.emplace(reactor_, std::move(socket), [this, place] { advance(place); });
  pending_.splice(pending_.end(), newcomer);
  advance(place);
}

void Acceptor::advance(Position connection) {
  try {
    if (connection->expected ? hear_proof(*connection) : hear_hello(*connection))
      return connection->socket->await_readable();
  } catch (const std::exception& error) {
    config_.log(SLUICE_LOG_DEBUG, std::string("dropped an unproven peer: ") + error.what());
  }
  pending_.erase(connection);
}

// These two return whether the connection stays pending.
bool Acceptor::hear_hello(PendingConnection& connection) {
  const int socket = connection.socket->fd();
  const std::optional<Hello> hello = connection.hello.receive(socket);
  if (!hello) return true;
  if (hello->writer.protocol.name != identity_.protocol.name)
    throw Failure(SLUICE_INVALID, "it sent garbage");
  if (hello->writer != identity_) {
    refuse(socket, ReplyCode::wrong_writer);
    return false;
  }
  const HandshakeTranscript transcript{
      *hello, base::random_value<Nonce>(), local_end_of(socket).bytes,
      offer_of(config_, leaves_host(socket, remote_end_of(socket)))};
  connection.session = session_of(config_.secret, transcript);
  connection.expected = prove(config_.secret, Prover::reader, transcript);
  send_reply(socket, {.protocol = identity_.protocol,
                      .code = ReplyCode::challenge,
                      .nonce = transcript.writer_nonce,
                      .proof = prove(config_.secret, Prover::writer, transcript),
                      .offer = transcript.writer_offer});
  return true;
}

bool Acceptor::hear_proof(PendingConnection& connection) {
  const int socket = connection.socket->fd();
  const std::optional<Proof> proof = connection.proof.receive(socket);
  if (!proof) return true;
  if (!proofs_match(*proof, *connection.expected)) {
    refuse(socket, ReplyCode::denied);
    throw Failure(SLUICE_DENIED, "it does not know the secret");
  }
  send_reply(socket, {identity_.protocol, ReplyCode::welcome});
  admit_(connection.socket->release(), connection.session);
  return false;
}

void Acceptor::dismiss_oldest() {
  refuse(pending_.front().socket->fd(), ReplyCode::come_again);
  pending_.pop_front();
}

void Acceptor::dismiss_overdue() {
  const Clock::time_point cutoff = Clock::now() - patience_;
  while (!pending_.empty() && pending_.front().arrival <= cutoff) dismiss_oldest();
  if (!pending_.empty()) overdue_.start(pending_.front().arrival - cutoff);
}

void Acceptor::refuse(int socket, ReplyCode code) const {
  Reply reply{identity_.protocol, code};
  if (code == ReplyCode::out_of_descriptors)
    reply.descriptor_limit =
        static_cast<std::uint32_t>(base::soft_limit(RLIMIT_NOFILE).value_or(UINT32_MAX));
  try {
    send_reply(socket, reply);
  } catch (const Failure&) {
    // It has left already, and needs no reason.
  }
}

}  // namespace sluice::dataplane
