#include "dataplane/sockets/address.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>

#include "dataplane/connection/socket.hpp"
#include "dataplane/sockets/framing.hpp"

namespace sluice::dataplane::sockets {

IpEndpoint IpEndpoint::of(const sockaddr& address) {
  IpEndpoint endpoint;
  if (address.sa_family == AF_INET) {
    const auto& v4 = reinterpret_cast<const sockaddr_in&>(address);
    endpoint = {4, ntohs(v4.sin_port)};
    std::memcpy(endpoint.ip.data(), &v4.sin_addr, sizeof v4.sin_addr);
  } else {
    const auto& v6 = reinterpret_cast<const sockaddr_in6&>(address);
    endpoint = {6, ntohs(v6.sin6_port)};
    std::memcpy(endpoint.ip.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
  }
  return endpoint;
}

bool IpEndpoint::is_loopback() const {
  return ip_version == 4 ? ip[0] == std::byte{IN_LOOPBACKNET}
                         : std::memcmp(ip.data(), &in6addr_loopback, ip.size()) == 0;
}

std::string IpEndpoint::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (inet_ntop(ip_version == 4 ? AF_INET : AF_INET6, ip.data(), text.data(), text.size()) ==
      nullptr)
    throw system_failure("inet_ntop");
  return text.data();
}

SocketAddress IpEndpoint::resolve() const {
  if (ip_version == 4) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, ip.data(), sizeof v4.sin_addr);
    return SocketAddress::of(v4, host() + ":" + std::to_string(port));
  }
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v6.sin6_addr, ip.data(), sizeof v6.sin6_addr);
  return SocketAddress::of(v6, '[' + host() + "]:" + std::to_string(port));
}

WriterAddress WriterAddress::parse(ByteView bytes) {
  const auto require = [](bool condition) {
    if (!condition) throw Failure(SLUICE_INVALID, "the writer's address is damaged");
  };
  WriterAddress address{identity_in(bytes, protocol)};
  bytes = bytes.subspan(sizeof(Identity));
  require(!bytes.empty() && bytes.size() % sizeof(IpEndpoint) == 0 &&
          bytes.size() <= most_endpoints * sizeof(IpEndpoint));
  for (; !bytes.empty(); bytes = bytes.subspan(sizeof(IpEndpoint))) {
    const IpEndpoint& endpoint = address.endpoints.emplace_back(load<IpEndpoint>(bytes));
    require((endpoint.ip_version == 4 || endpoint.ip_version == 6) && endpoint.port != 0);
  }
  return address;
}

std::vector<std::byte> WriterAddress::serialize() const {
  std::vector<std::byte> bytes;
  append(bytes, writer);
  for (const IpEndpoint& endpoint : endpoints) append(bytes, endpoint);
  return bytes;
}

}  // namespace sluice::dataplane::sockets
