#include "dataplane/connection/connector.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/random.hpp"
#include "base/socks.hpp"
#include "base/text.hpp"

namespace sluice::dataplane {
namespace {

// The time-out is counted in ticks, each started when the last was seen, so that hours in which the
// host did not poll count as one.
constexpr int ticks_to_time_out = 8;

constexpr std::chrono::microseconds first_backoff{2'000};
constexpr std::chrono::microseconds longest_backoff{128'000};

// An overflowing listen queue can reset a connection, but a stranger that hangs up does so always.
constexpr int hang_ups_forgiven = 2;

// Of several endpoints' failures, the caller gets the status that tells the most.
int weight_of(sluice_status status) {
  if (status == SLUICE_DENIED) return 2;
  return status == SLUICE_EXHAUSTED ? 1 : 0;
}

Failure connect_failure(const SocketAddress& endpoint, int error) {
  if (error == EADDRNOTAVAIL && endpoint.family() == AF_INET)
    return {SLUICE_EXHAUSTED, "connect: out of local ports; see " + base::ephemeral_ports()};
  return system_failure("connect", error);
}

Failure refusal(const Reply& reply) {
  switch (reply.code) {
    case ReplyCode::wrong_writer:
      return {SLUICE_PEER_LOST, "another writer listens there"};
    case ReplyCode::denied:
      return {SLUICE_DENIED, "the writer has another secret"};
    case ReplyCode::out_of_descriptors:
      return {SLUICE_EXHAUSTED, "the writer is out of file descriptors (its ulimit -n is " +
                                    std::to_string(reply.descriptor_limit) + "); raise that limit"};
    default:
      return {SLUICE_PEER_LOST, "it broke off the handshake"};
  }
}

}  // namespace

class Connector::Attempt {
 public:
  Attempt(Connector& connector, SocketAddress endpoint)
      : connector_(connector),
        endpoint_(std::move(endpoint)),
        redial_(connector.reactor_, [this] { advance(); }) {}

  // May end the dialing, which destroys this attempt.
  void advance() {
    try {
      if (!step()) return;
    } catch (const std::exception&) {
      failure_ = current_failure();
      socket_.reset();
      return connector_.give_up_if_all_failed();
    }
    connector_.round_trip_ = round_trip_;
    connector_.succeed(socket_->release(), endpoint_, session_);
  }

  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }

  [[nodiscard]] std::string account() const {
    return endpoint_.name + " (" + (failure_ ? failure_->what() : waiting_for_) + ")";
  }

 private:
  enum class Stage { idle, tunnelling, connecting, greeted, proved };

  // True once the writer has said welcome.
  bool step() {
    if (stage_ == Stage::idle) connect();
    if (stage_ == Stage::tunnelling) tunnel();
    if (stage_ == Stage::connecting) greet();
    if (stage_ != Stage::greeted && stage_ != Stage::proved) return false;
    const std::optional<Reply> reply = hear();
    if (reply && accept(*reply)) return true;
    if (socket_) socket_->await_readable();
    return false;
  }

  void connect() {
    const std::optional<SocketAddress>& proxy = connector_.proxy_;
    const SocketAddress& first_hop = proxy ? *proxy : endpoint_;
    base::Descriptor socket = open_socket(first_hop.family());
    if (::connect(socket.get(), first_hop.address(), first_hop.size) != 0) {
      if (errno == EAGAIN) return come_again();  // A Unix socket's listen queue is full.
      if (errno != EINPROGRESS && errno != EINTR) throw connect_failure(first_hop, errno);
    }
    socket_.emplace(connector_.reactor_, std::move(socket), [this] { advance(); });
    hello_ = {connector_.writer_, base::random_value<Nonce>(),
              offer_of(connector_.config_, leaves_host(socket_->fd(), first_hop), !!proxy)};
    reply_ = {};
    if (proxy) socks_.emplace(base::IpPort::of(endpoint_.address()));
    stage_ = proxy ? Stage::tunnelling : Stage::connecting;
  }

  void tunnel() try {
    const base::SocksClient::Need need = socks_->advance(socket_->fd());
    if (need == base::SocksClient::Need::writable) socket_->await_writable();
    if (need == base::SocksClient::Need::readable) socket_->await_readable();
    if (need == base::SocksClient::Need::nothing) stage_ = Stage::connecting;
  } catch (const base::SocksError& error) {
    throw Failure(SLUICE_PEER_LOST, error.what());
  }

  void greet() {
    if (!say(base::bytes_of(hello_))) return socket_->await_writable();
    stage_ = Stage::greeted;
    waiting_for_ = "connected, but no answer";
  }

  // False while the connection is being made. If the writer has hung up, its reason is still there
  // to be heard.
  bool say(ByteView message) {
    const ssize_t sent = base::uninterrupted(
        [&] { return send(socket_->fd(), message.data(), message.size(), MSG_NOSIGNAL); });
    if (sent >= 0) said_at_ = Clock::now();
    if (sent >= 0 || errno == EPIPE || errno == ECONNRESET) return true;
    if (errno == EAGAIN) return false;
    throw connect_failure(endpoint_, errno);
  }

  std::optional<Reply> hear() {
    try {
      return reply_.receive(socket_->fd());
    } catch (const Failure&) {
      if (++hang_ups_ > hang_ups_forgiven) throw;
      come_again();
      return std::nullopt;
    }
  }

  bool accept(const Reply& reply) {
    round_trip_ = std::min(round_trip_, Clock::now() - said_at_);
    if (reply.protocol != connector_.writer_.protocol)
      throw Failure(SLUICE_PEER_LOST, "something else listens there");
    if (reply.code == ReplyCode::welcome && stage_ == Stage::proved) return true;
    if (reply.code == ReplyCode::challenge && stage_ == Stage::greeted)
      answer(reply);
    else if (reply.code == ReplyCode::come_again)
      come_again();
    else
      throw refusal(reply);
    return false;
  }

  void answer(const Reply& challenge) {
    const plugin::Secret& secret = connector_.config_.secret;
    const HandshakeTranscript transcript{hello_, challenge.nonce, endpoint_.bytes, challenge.offer};
    if (!proofs_match(challenge.proof, prove(secret, Prover::writer, transcript)))
      throw Failure(SLUICE_DENIED, "it does not know this stream's secret");
    if (!say(prove(secret, Prover::reader, transcript)))
      throw Failure(SLUICE_PEER_LOST, "it takes no data");
    session_ = session_of(secret, transcript);
    stage_ = Stage::proved;
  }

  // The jitter spreads out a crowd that was turned away together.
  void come_again() {
    socket_.reset();
    stage_ = Stage::idle;
    waiting_for_ = "too many others are connecting";
    redial_.start(backoff_ + backoff_ * base::random_value<std::uint8_t>() / 256);
    backoff_ = std::min(2 * backoff_, longest_backoff);
  }

  Connector& connector_;
  SocketAddress endpoint_;
  Stage stage_ = Stage::idle;
  const char* waiting_for_ = "no answer; a firewall may be dropping packets";
  std::optional<Failure> failure_;
  std::optional<WatchedSocket> socket_;
  std::optional<base::SocksClient> socks_;
  Clock::time_point said_at_;
  Clock::duration round_trip_ = Clock::duration::max();
  Hello hello_{};
  Session session_;
  Incoming<Reply> reply_;
  Timer redial_;
  std::chrono::microseconds backoff_ = first_backoff;
  int hang_ups_ = 0;
};

Connector::Connector(Reactor& reactor, const plugin::Config& config, const Identity& writer,
                     Handlers handlers)
    : reactor_(reactor), config_(config), writer_(writer), handlers_(std::move(handlers)) {}

Connector::~Connector() = default;

void Connector::dial(const std::vector<SocketAddress>& endpoints,
                     const std::optional<SocketAddress>& proxy) {
  proxy_ = proxy;
  clock_.emplace(reactor_, [this] { tick(); });
  tick();
  std::vector<Attempt*> attempts;
  attempts.reserve(endpoints.size());
  for (const SocketAddress& endpoint : endpoints)
    attempts.push_back(&attempts_.emplace_back(*this, endpoint));
  for (Attempt* attempt : attempts)
    if (!attempts_.empty()) attempt->advance();
}

std::string Connector::account() const {
  base::Strings accounts;
  for (const Attempt& attempt : attempts_) accounts.push_back(attempt.account());
  return base::join(accounts) + (proxy_ ? ", through the proxy " + proxy_->name : "");
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the original goes with its attempt.
void Connector::succeed(base::Descriptor socket, SocketAddress endpoint, Session session) {
  attempts_.clear();
  clock_.reset();
  try {
    handlers_.connected(std::move(socket), endpoint, session);
  } catch (const std::exception&) {
    handlers_.failed(current_failure());
  }
}

void Connector::give_up_if_all_failed() {
  const auto has_failed = [](const Attempt& attempt) { return attempt.failure().has_value(); };
  if (std::all_of(attempts_.begin(), attempts_.end(), has_failed))
    give_up("cannot reach the writer");
}

void Connector::give_up(const std::string& headline) {
  sluice_status status = SLUICE_PEER_LOST;
  for (const Attempt& attempt : attempts_)
    if (attempt.failure() && weight_of(attempt.failure()->status()) > weight_of(status))
      status = attempt.failure()->status();
  const Failure failure(status, headline + " at " + account());
  attempts_.clear();
  clock_.reset();
  handlers_.failed(failure);
}

void Connector::tick() {
  if (ticks_++ < ticks_to_time_out)
    return clock_->start(Clock::duration(config_.peer_timeout) / ticks_to_time_out);
  give_up("in " + std::to_string(config_.peer_timeout.count()) + " ms, could not reach the writer");
}

}  // namespace sluice::dataplane
