#include "stream/transport/liveness.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <memory>

#include "runtime/failure.hpp"
#include "runtime/wait.hpp"

namespace sluice::stream {
namespace {

using namespace std::chrono_literals;
using Resolved = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Resolved resolve(const control::TcpEndpoint& endpoint) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status =
      getaddrinfo(endpoint.address.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found);
  if (status != 0) fail(ErrorCode::protocol, "{}: {}", endpoint.url(), gai_strerror(status));
  return {found, freeaddrinfo};
}

int tcp_socket(const addrinfo& address) {
  return socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

// One attempt to connect. It ends in a reset, so that it leaves nothing behind on either host.
class ConnectionAttempt {
 public:
  explicit ConnectionAttempt(const control::TcpEndpoint& endpoint) {
    const Resolved address = resolve(endpoint);
    link_ = Descriptor(tcp_socket(*address));
    const linger reset{.l_onoff = 1, .l_linger = 0};
    if (!link_ || setsockopt(link_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset) != 0 ||
        connect(link_.get(), address->ai_addr, address->ai_addrlen) != 0)
      outcome_ = errno;
  }

  // 0 if it has connected, and EINPROGRESS if there is no answer by the deadline.
  int outcome(Deadline deadline) {
    while (outcome_ == EINPROGRESS) {
      const Clock::duration left = std::max(deadline - Clock::now(), Clock::duration::zero());
      pollfd answer{link_.get(), POLLOUT, 0};
      sleep_on({&answer, 1}, left);
      socklen_t size = sizeof outcome_;
      if (answer.revents != 0 &&
          getsockopt(link_.get(), SOL_SOCKET, SO_ERROR, &outcome_, &size) != 0)
        outcome_ = errno;
      if (left == Clock::duration::zero()) break;
    }
    return outcome_;
  }

 private:
  Descriptor link_;
  int outcome_ = 0;
};

std::vector<int> try_to_connect(const std::vector<control::TcpEndpoint>& endpoints,
                                Clock::duration patience) {
  std::vector<ConnectionAttempt> attempts(endpoints.begin(), endpoints.end());
  const Deadline deadline = Clock::now() + patience;
  std::vector<int> outcomes;
  outcomes.reserve(attempts.size());
  for (ConnectionAttempt& attempt : attempts) outcomes.push_back(attempt.outcome(deadline));
  return outcomes;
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
    const Resolved address = resolve(at);
    Descriptor listener(tcp_socket(*address));
    sockaddr_in6 bound{};  // An IPv4 address has its port in the same place.
    socklen_t size = sizeof bound;
    // An attempt that sends nothing then never enters the queue, which nobody would empty.
    const int seconds = 60;
    const int yes = 1;  // The last run's connections may still linger on the port.
    if (!listener ||
        setsockopt(listener.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds) != 0 ||
        setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(listener.get(), address->ai_addr, address->ai_addrlen) != 0 ||
        listen(listener.get(), SOMAXCONN) != 0 ||
        getsockname(listener.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
      const int error = errno;
      if (error == EADDRINUSE) return std::nullopt;
      fail_system("listen on " + at.address, error, ErrorCode::unreachable);
    }
    sockets_.push_back(std::move(listener));
    return ntohs(bound.sin6_port);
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

  const std::vector<int> outcomes = try_to_connect(tried, 50ms);
  for (std::size_t i = 0; i < tried.size(); ++i) {
    if (outcomes[i] == EMFILE || outcomes[i] == ENFILE) fail_system("open a socket", outcomes[i]);
    if (outcomes[i] == 0) answered_.push_back(tried[i].address);
  }
  for (const control::TcpEndpoint& endpoint : alive)
    if (std::ranges::count(answered_, endpoint.address) == 0)
      unanswered_.push_back(endpoint.address);
}

Liveness LivenessProbe::knock(std::vector<control::TcpEndpoint> port) const {
  std::erase_if(port, [this](const control::TcpEndpoint& endpoint) {
    return likeness(endpoint.address, answered_) <= likeness(endpoint.address, unanswered_);
  });
  const std::vector<int> outcomes = try_to_connect(port, 100ms);
  if (std::ranges::count(outcomes, 0) > 0) return Liveness::alive;
  return std::ranges::count(outcomes, ECONNREFUSED) > 0 ? Liveness::dead : Liveness::unknown;
}

}  // namespace sluice::stream
