#include "tools/relay/tunnel.hpp"

#include <tuple>

#include "dataplane/connection/socket.hpp"

namespace sluice::tools::relay {
namespace {

using base::SocksReply;
using Standing = Destinations::Standing;

constexpr std::chrono::seconds longest_set_up{30};
constexpr std::chrono::seconds keep_alive_interval{60};

SocksReply reply_for(int connect_error) {
  if (connect_error == ECONNREFUSED) return SocksReply::refused;
  return connect_error == ENETUNREACH ? SocksReply::network_unreachable
                                      : SocksReply::host_unreachable;
}

// Gives 0 at the end of the bytes, and nothing if they have not come yet.
std::optional<std::size_t> peek(int socket, std::span<std::byte> room) {
  const ssize_t size =
      base::uninterrupted([&] { return recv(socket, room.data(), room.size(), MSG_PEEK); });
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  return std::max<ssize_t>(size, 0);
}

}  // namespace

Tunnel::Tunnel(dataplane::Reactor& reactor, base::Descriptor reader,
               const Destinations& destinations, std::span<std::byte> scratch,
               const dataplane::Callback& on_ready)
    : reactor_(reactor),
      destinations_(destinations),
      scratch_(scratch),
      on_ready_(on_ready),
      reader_(reactor, std::move(reader), on_ready) {
  dataplane::tune_connection(reader_.fd(), keep_alive_interval);
  patience_.emplace(reactor, [this] {
    is_overdue_ = true;
    dataplane::Callback{on_ready_}();  // The copy outlives this tunnel.
  });
  patience_->start(longest_set_up);
}

bool Tunnel::advance() {
  if (is_overdue_) return stage_ == Stage::connecting && refuse(SocksReply::timed_out);
  if (stage_ == Stage::asking && !hear_request()) return false;
  if (stage_ == Stage::connecting && !finish_connecting()) return false;
  if (stage_ != Stage::forwarding) return true;
  reader_sends_ = reader_sends_ && forward(reader_, *writer_);
  writer_sends_ = writer_sends_ && forward(*writer_, reader_);
  return reader_sends_ || writer_sends_;
}

bool Tunnel::hear_request() {
  const std::optional<base::IpPort> destination = socks_.advance(reader_.fd());
  reader_.await_readable();
  if (!destination) return true;
  const Standing standing = destinations_.standing_of(*destination);
  if (standing == Standing::foreign) return refuse(SocksReply::not_allowed);
  if (standing == Standing::unknown) return refuse(SocksReply::failure);

  destination_ = *destination;
  const auto family = dataplane::SocketAddress::of(destination_).family();
  writer_.emplace(reactor_, dataplane::open_socket(family), on_ready_);
  dataplane::tune_connection(writer_->fd(), keep_alive_interval);
  stage_ = Stage::connecting;
  return true;
}

// Each call of connect says how the first has fared.
bool Tunnel::finish_connecting() {
  const auto address = dataplane::SocketAddress::of(destination_);
  if (connect(writer_->fd(), address.address(), address.size) != 0 && errno != EISCONN) {
    if (errno != EINPROGRESS && errno != EALREADY) return refuse(reply_for(errno));
    writer_->await_writable();
    // A reader dials all of a writer's addresses, and leaves those that are slow to answer.
    const std::optional<std::size_t> early = peek(reader_.fd(), scratch_.first(1));
    if (!early) reader_.await_readable();
    return early != 0;
  }
  if (destinations_.standing_of(destination_) != Standing::current)
    return refuse(SocksReply::failure);
  patience_.reset();
  stage_ = Stage::forwarding;
  return base::SocksServer::reply(reader_.fd(), SocksReply::connected);
}

bool Tunnel::refuse(SocksReply reply) {
  base::SocksServer::reply(reader_.fd(), reply);
  return false;
}

// False once `from` has no more to send. If `to` has gone, the bytes are dropped: closing `from`
// with some unread would reset it, and lose the last words that are on their way to it.
bool Tunnel::forward(dataplane::WatchedSocket& from, dataplane::WatchedSocket& to) {
  const std::optional<std::size_t> size = peek(from.fd(), scratch_);
  if (size == 0) {
    std::ignore = shutdown(to.fd(), SHUT_WR);  // It fails only if `to` has ended too.
    return false;
  }
  std::size_t passed = size.value_or(0);
  if (size) {
    const ssize_t sent =
        base::uninterrupted([&] { return send(to.fd(), scratch_.data(), *size, MSG_NOSIGNAL); });
    if (sent >= 0 || errno == EAGAIN) passed = std::max<ssize_t>(sent, 0);
    if (passed > 0 && recv(from.fd(), scratch_.data(), passed, MSG_TRUNC) != ssize_t(passed))
      throw dataplane::system_failure("recv");
  }
  if (passed < size.value_or(0))
    to.await_writable();
  else
    from.await_readable();
  return true;
}

}  // namespace sluice::tools::relay
