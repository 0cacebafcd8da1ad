#include "control/link/dialer.hpp"

#include <algorithm>

namespace sluice::control {

Connection::Connection(zmq::context_t& context, const Contact& contact, const TcpEndpoint& to,
                       const Proxy& through, Seconds peer_timeout)
    : endpoint(to),
      proxy(through),
      uninherited(proxy ? proxy->address.text() : to.address, proxy ? proxy->port : to.port),
      socket(open_link(context, zmq::socket_type::dealer, peer_timeout)),
      monitor(context, socket, ZMQ_EVENT_ALL) {
  set_key(socket, ZMQ_CURVE_SERVERKEY, contact.server_key);
  set_key(socket, ZMQ_CURVE_SECRETKEY, contact.secret);
  set_key(socket, ZMQ_CURVE_PUBLICKEY, public_key(contact.secret));
  zmq_call("connect to " + to.url(), [&] {
    // Twelve days. Turning reconnection off would drop what a closing writer sent last.
    socket.set(zmq::sockopt::reconnect_ivl, 1 << 30);
    socket.set(zmq::sockopt::ipv6, proxy ? proxy->address.version == 6 : to.is_ipv6());
    if (proxy) socket.set(zmq::sockopt::socks_proxy, proxy->text());
    socket.connect(to.url());
  });
}

bool Connection::has_closed() {
  while (const auto event = monitor.next()) closed |= event->kind == ZMQ_EVENT_DISCONNECTED;
  return closed;
}

Dialer::Dialer(zmq::context_t& context, Contact contact, const Proxy& proxy, Seconds peer_timeout)
    : context_(context), contact_(std::move(contact)), proxy_(proxy), peer_timeout_(peer_timeout) {
  // Beyond a proxy, loopback is the proxy's host.
  const auto is_loopback = [](const TcpEndpoint& each) {
    return each.numbers().address.is_loopback();
  };
  const bool skips_loopback = proxy && !std::ranges::all_of(contact_.endpoints, is_loopback);
  for (const TcpEndpoint& endpoint : contact_.endpoints)
    if (!skips_loopback || !is_loopback(endpoint)) attempts_.push_back({endpoint});
  redial();
}

std::unique_ptr<Connection> Dialer::poll() {
  for (Attempt& attempt : attempts_) {
    if (attempt.knock) follow_knock(attempt);
    while (attempt.connection) {
      const auto event = attempt.connection->monitor.next();
      if (!event) break;
      switch (event->kind) {
        case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
          attempt.outcome = "the writer answered, and then hung up";
          return std::move(attempt.connection);
        case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
          fail(ErrorCode::authentication,
               "the writer at {} refused this side's secret; use its contact unchanged",
               attempt.endpoint.url());
        case ZMQ_EVENT_CONNECTED:
          attempt.connection->descriptor = event->value;
          attempt.outcome = "something listens there, but has not proved to be this writer";
          break;
        case ZMQ_EVENT_CLOSED:
          attempt.outcome = "refused or unreachable";
          [[fallthrough]];
        case ZMQ_EVENT_CONNECT_RETRIED:
        case ZMQ_EVENT_DISCONNECTED:
          attempt.connection.reset();
          break;
        default:
          break;
      }
    }
  }
  return nullptr;
}

void Dialer::redial() {
  for (Attempt& attempt : attempts_) {
    if (!attempt.has_failed()) continue;
    if (proxy_)
      attempt.knock.emplace(attempt.endpoint, proxy_);
    else
      connect(attempt);
  }
}

void Dialer::connect(Attempt& attempt) {
  attempt.connection =
      std::make_unique<Connection>(context_, contact_, attempt.endpoint, proxy_, peer_timeout_);
}

void Dialer::follow_knock(Attempt& attempt) {
  const Knock::Outcome outcome = attempt.knock->poll();
  if (outcome == Knock::Outcome::pending) return;
  if (outcome == Knock::Outcome::answered)
    connect(attempt);
  else
    attempt.outcome = attempt.knock->cause();
  attempt.knock.reset();
}

void Dialer::sleep(Clock::duration longest) const {
  std::vector<pollfd> descriptors;
  for (const Attempt& attempt : attempts_) {
    if (attempt.knock) descriptors.push_back(attempt.knock->descriptor());
    if (attempt.connection) descriptors.push_back(attempt.connection->monitor.descriptor());
  }
  sleep_on(descriptors, longest);
}

bool Dialer::all_failed() const { return std::ranges::all_of(attempts_, &Attempt::has_failed); }

std::string Dialer::account() const {
  std::vector<std::string> lines;
  lines.reserve(attempts_.size());
  for (const Attempt& attempt : attempts_)
    lines.push_back(fmt::format("{}: {}", attempt.endpoint.url(), attempt.outcome));
  return listed(lines, "; ");
}

}  // namespace sluice::control
