#include "control/rendezvous/knock.hpp"

#include "base/system_error.hpp"

namespace sluice::control {

Knock::Knock(const TcpEndpoint& endpoint, const Proxy& proxy) {
  if (proxy) socks_.emplace(endpoint.numbers());
  const RawAddress first_hop = proxy.value_or(endpoint.numbers()).raw();
  socket_ =
      Descriptor(socket(first_hop.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // A reset leaves nothing behind on either host. A proxy would take it for a fault.
  const linger reset{.l_onoff = proxy ? 0 : 1, .l_linger = 0};
  if (!socket_ || setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset) != 0 ||
      (connect(socket_.get(), first_hop.get(), first_hop.size) != 0 && errno != EINPROGRESS))
    settle(errno);
}

Knock::Outcome Knock::poll() {
  pollfd news = descriptor();
  if (outcome_ != Outcome::pending || ::poll(&news, 1, 0) != 1) return outcome_;
  if (socks_) {
    negotiate();
  } else {
    int error = 0;
    socklen_t size = sizeof error;
    settle(getsockopt(news.fd, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno);
  }
  return outcome_;
}

// A proxy's own refusal says nothing of the writer.
void Knock::settle(int error) {
  error_ = error;
  if (error == 0)
    outcome_ = Outcome::answered;
  else
    outcome_ = error == ECONNREFUSED && !socks_ ? Outcome::refused : Outcome::failed;
  cause_ = (socks_ ? "cannot reach the proxy: " : "") + describe_errno(error);
}

void Knock::negotiate() try {
  const SocksClient::Need need = socks_->advance(socket_.get());
  if (need == SocksClient::Need::nothing) outcome_ = Outcome::answered;
  awaited_ = need == SocksClient::Need::writable ? POLLOUT : POLLIN;
} catch (const SocksError& error) {
  outcome_ = error.reply() == SocksReply::refused ? Outcome::refused : Outcome::failed;
  cause_ = error.what();
}

}  // namespace sluice::control
