#include "control/link/dialer.hpp"

#include <algorithm>

namespace sluice::control {

Connection::Connection(zmq::context_t& context, const Contact& contact, const TcpEndpoint& to,
                       Seconds peer_timeout)
    : endpoint(to),
      uninherited(to.address, to.port),
      socket(open_link(context, zmq::socket_type::dealer, peer_timeout)),
      monitor(context, socket, ZMQ_EVENT_ALL) {
  set_key(socket, ZMQ_CURVE_SERVERKEY, contact.server_key);
  set_key(socket, ZMQ_CURVE_SECRETKEY, contact.secret);
  set_key(socket, ZMQ_CURVE_PUBLICKEY, public_key(contact.secret));
  zmq_call("connect to " + to.url(), [&] {
    // Twelve days. Turning reconnection off would drop what a closing writer sent last.
    socket.set(zmq::sockopt::reconnect_ivl, 1 << 30);
    socket.set(zmq::sockopt::ipv6, to.is_ipv6());
    socket.connect(to.url());
  });
}

bool Connection::has_closed() {
  while (const auto event = monitor.next()) closed |= event->kind == ZMQ_EVENT_DISCONNECTED;
  return closed;
}

Dialer::Dialer(zmq::context_t& context, Contact contact, Seconds peer_timeout)
    : context_(context), contact_(std::move(contact)), peer_timeout_(peer_timeout) {
  for (const TcpEndpoint& endpoint : contact_.endpoints) attempts_.push_back({endpoint});
  redial();
}

std::unique_ptr<Connection> Dialer::poll() {
  for (Attempt& attempt : attempts_) {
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
  for (Attempt& attempt : attempts_)
    if (!attempt.connection)
      attempt.connection =
          std::make_unique<Connection>(context_, contact_, attempt.endpoint, peer_timeout_);
}

void Dialer::sleep(Clock::duration longest) const {
  std::vector<pollfd> descriptors;
  for (const Attempt& attempt : attempts_)
    if (attempt.connection) descriptors.push_back(attempt.connection->monitor.descriptor());
  sleep_on(descriptors, longest);
}

bool Dialer::all_failed() const {
  return std::ranges::none_of(attempts_, [](const Attempt& each) { return !!each.connection; });
}

std::string Dialer::account() const {
  std::vector<std::string> lines;
  lines.reserve(attempts_.size());
  for (const Attempt& attempt : attempts_)
    lines.push_back(fmt::format("{}: {}", attempt.endpoint.url(), attempt.outcome));
  return listed(lines, "; ");
}

}  // namespace sluice::control
