#include "control/beacon.hpp"

#include <netdb.h>
#include <netinet/in.h>

#include <memory>

#include "control/failure.hpp"
#include "control/wait.hpp"

namespace sluice::control {
namespace {

using Resolved = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Resolved resolve(const Endpoint& endpoint) {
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

// 0 if it connects, and ETIMEDOUT if there is no answer by the deadline.
int knock(const Endpoint& endpoint, Deadline deadline) {
  const Resolved address = resolve(endpoint);
  const Descriptor link(tcp_socket(*address));
  if (!link) return errno;
  if (connect(link.get(), address->ai_addr, address->ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  pollfd answer{link.get(), POLLOUT, 0};
  while (answer.revents == 0) {
    if (Clock::now() >= deadline) return ETIMEDOUT;
    sleep_on({&answer, 1}, deadline - Clock::now());
  }
  int outcome = 0;
  socklen_t size = sizeof outcome;
  return getsockopt(link.get(), SOL_SOCKET, SO_ERROR, &outcome, &size) == 0 ? outcome : errno;
}

}  // namespace

Beacon::Beacon(const std::string& interface) {
  endpoints_ = listen_on(interface, [this](const Endpoint& endpoint) {
    const std::string action = "listen on " + endpoint.address;
    const Resolved address = resolve(endpoint);
    Descriptor listener = own(tcp_socket(*address), action);
    sockaddr_in6 bound{};  // An IPv4 address has its port in the same place.
    socklen_t size = sizeof bound;
    if (bind(listener.get(), address->ai_addr, address->ai_addrlen) != 0 ||
        listen(listener.get(), 64) != 0 ||
        getsockname(listener.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0)
      fail_system(action, errno, ErrorCode::unreachable);
    sockets_.push_back(std::move(listener));
    return ntohs(bound.sin6_port);
  });
}

bool beacon_is_out(const std::vector<Endpoint>& endpoints, std::chrono::milliseconds patience) {
  const Deadline deadline = Clock::now() + patience;
  bool refused = false;
  for (const Endpoint& endpoint : endpoints) {
    const int outcome = knock(endpoint, deadline);
    // This host may simply lack the address's family.
    if (outcome == EAFNOSUPPORT || outcome == EADDRNOTAVAIL) continue;
    if (outcome != ECONNREFUSED) return false;
    refused = true;
  }
  return refused;
}

}  // namespace sluice::control
