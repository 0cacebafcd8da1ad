#include "stream/transport/liveness.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <memory>

#include "control/rendezvous/knock.hpp"
#include "runtime/failure.hpp"
#include "runtime/wait.hpp"

namespace sluice::stream {
namespace {

using namespace std::chrono_literals;
using control::Knock;

// Those that are still pending have had no answer.
std::vector<Knock> knock_on(const std::vector<control::TcpEndpoint>& endpoints,
                            Clock::duration patience) {
  std::vector<Knock> knocks;
  knocks.reserve(endpoints.size());
  for (const control::TcpEndpoint& endpoint : endpoints)
    knocks.emplace_back(endpoint, std::nullopt);
  const Deadline deadline = Clock::now() + patience;
  for (Knock& knock : knocks)
    while (knock.poll() == Knock::Outcome::pending && Clock::now() < deadline) {
      pollfd answer = knock.descriptor();
      sleep_on({&answer, 1}, deadline - Clock::now());
    }
  return knocks;
}

// Addresses on one network begin alike.
std::ptrdiff_t likeness(const std::string& address, const std::vector<std::string>& others) {
  std::ptrdiff_t longest = 0;
  for (const std::string& other : others) {
    if (other == address) return PTRDIFF_MAX;
    longest = std::max(longest, std::ranges::mismatch(address, other).in1 - address.begin());
  }
  return longest;
}

}  // namespace

LivenessPort::LivenessPort(const std::string& interface, const PortRange& ports) {
  const auto try_port = [this](const control::TcpEndpoint& at) -> std::optional<std::uint16_t> {
    const RawAddress address = at.numbers().raw();
    Descriptor listener(
        socket(address.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    // An attempt that sends nothing then never enters the queue, which nobody would empty.
    const int seconds = 60;
    const int yes = 1;  // The last run's connections may still linger on the port.
    if (!listener ||
        setsockopt(listener.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds) != 0 ||
        setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(listener.get(), address.get(), address.size) != 0 ||
        listen(listener.get(), SOMAXCONN) != 0) {
      const int error = errno;
      if (error == EADDRINUSE) return std::nullopt;
      fail_system("listen on " + at.address, error, ErrorCode::unreachable);
    }
    return local_port(sockets_.emplace_back(std::move(listener)).get());
  };
  endpoints_ = control::listen_on(interface, ports, try_port);
}

LivenessProbe::LivenessProbe(const std::vector<control::TcpEndpoint>& alive) {
  // Of another host's addresses, those that this one has too lead nowhere but here.
  std::vector<control::TcpEndpoint> tried = alive;
  const std::vector<std::string> own = control::own_addresses();
  const auto is_own = [&](const control::TcpEndpoint& each) {
    return std::ranges::count(own, each.address) > 0;
  };
  if (!std::ranges::all_of(tried, is_own)) std::erase_if(tried, is_own);

  std::vector<Knock> knocks = knock_on(tried, 50ms);
  for (std::size_t i = 0; i < tried.size(); ++i) {
    const int error = knocks[i].error();
    if (error == EMFILE || error == ENFILE) fail_system("open a socket", error);
    if (knocks[i].poll() == Knock::Outcome::answered) answered_.push_back(tried[i].address);
  }
  for (const control::TcpEndpoint& endpoint : alive)
    if (std::ranges::count(answered_, endpoint.address) == 0)
      unanswered_.push_back(endpoint.address);
}

std::vector<control::TcpEndpoint> LivenessProbe::reachable(
    std::vector<control::TcpEndpoint> port) const {
  std::erase_if(port, [this](const control::TcpEndpoint& endpoint) {
    return likeness(endpoint.address, answered_) <= likeness(endpoint.address, unanswered_);
  });
  return port;
}

Liveness LivenessProbe::knock(const std::vector<control::TcpEndpoint>& port) const {
  std::vector<Knock> knocks = knock_on(reachable(port), 100ms);
  const auto any = [&](Knock::Outcome outcome) {
    return std::ranges::count(knocks, outcome, &Knock::poll) > 0;
  };
  if (any(Knock::Outcome::answered)) return Liveness::alive;
  return any(Knock::Outcome::refused) ? Liveness::dead : Liveness::unknown;
}

}  // namespace sluice::stream
