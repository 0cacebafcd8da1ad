#include "tools/relay/server.hpp"

#include <poll.h>

#include "dataplane/connection/socket.hpp"
#include "tools/common/interruption.hpp"
#include "tools/common/terminal.hpp"

namespace sluice::tools::relay {

Server::Server(base::Descriptor listener, const Destinations& destinations)
    : destinations_(destinations),
      scratch_(256 * base::KiB),
      listener_(reactor_, std::move(listener), [this] { accept_readers(); }),
      resume_(reactor_, [this] { accept_readers(); }) {
  listener_.await_readable();
}

void Server::run(const std::atomic<bool>& stop) {
  while (!stop) turn();
  const auto deadline = dataplane::Clock::now() + std::chrono::seconds(2);
  while (!tunnels_.empty() && !interrupted() && dataplane::Clock::now() < deadline) turn();
}

void Server::turn() {
  constexpr int longest_sleep_ms = 100;
  reactor_.poll();
  if (const std::optional<sluice_wait> wait = reactor_.prepare_wait()) {
    pollfd events{wait->fd, POLLIN, 0};
    base::checked(base::uninterrupted([&] { return poll(&events, 1, longest_sleep_ms); }), "poll");
  }
}

void Server::accept_readers() try {
  base::Descriptor reader(accept4(listener_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (reader) {
    Tunnels newcomer(1);
    const auto place = newcomer.begin();
    place->emplace(reactor_, std::move(reader), destinations_, scratch_,
                   [this, place] { advance(place); });
    tunnels_.splice(tunnels_.end(), newcomer);
    advance(place);
  } else if (errno != EAGAIN && errno != ECONNABORTED) {
    throw base::SystemError("accept", errno);
  }
  listener_.await_readable();
} catch (const std::exception& error) {
  // The listener stays readable, so watching it now would spin.
  resume_.start(std::chrono::milliseconds(100));
  complain(error.what());
}

void Server::advance(Tunnels::iterator tunnel) {
  try {
    if ((*tunnel)->advance()) return;
  } catch (const base::SocksError&) {
    // A stranger, or a reader that has left.
  } catch (const std::exception& error) {
    complain(error.what());
  }
  tunnels_.erase(tunnel);
}

void Server::complain(const std::string& text) {
  if (!std::exchange(has_complained_, true)) print_notice("turned a reader away: " + text);
}

}  // namespace sluice::tools::relay
