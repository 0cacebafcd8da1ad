#include "base/network.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <memory>

#include "base/port_range.hpp"
#include "base/system_error.hpp"

namespace sluice::inline base {
namespace {

bool is_link_local(const IpAddress& address) {
  return address.version == 6 && address.bytes[0] == std::byte{0xfe} &&
         (address.bytes[1] & std::byte{0xc0}) == std::byte{0x80};
}

std::optional<IpAddress> subnet_of(IpAddress address, const std::optional<IpAddress>& mask) {
  if (!mask) return std::nullopt;
  for (std::size_t i = 0; i < address.bytes.size(); ++i) address.bytes[i] &= mask->bytes[i];
  return address;
}

std::uint16_t port_by(int (*call)(int, sockaddr*, socklen_t*), int socket) {
  RawAddress end{.size = sizeof end.storage};
  if (call(socket, reinterpret_cast<sockaddr*>(&end.storage), &end.size) != 0) return 0;
  return IpAddress::of(end.get()) ? IpPort::of(end.get()).port : 0;
}

}  // namespace

std::optional<IpAddress> IpAddress::of(const sockaddr* address) {
  if (address == nullptr) return std::nullopt;
  IpAddress ip;
  if (address->sa_family == AF_INET) {
    const in_addr& bits = reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
    std::memcpy(ip.bytes.data(), &bits, sizeof bits);
  } else if (address->sa_family == AF_INET6) {
    const in6_addr& bits = reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr;
    std::memcpy(ip.bytes.data(), &bits, sizeof bits);
    ip.version = 6;
  } else {
    return std::nullopt;
  }
  return ip;
}

std::optional<IpAddress> IpAddress::parse(const std::string& text) {
  IpAddress ip{.version = text.find(':') == std::string::npos ? 4 : 6};
  if (inet_pton(ip.version == 4 ? AF_INET : AF_INET6, text.c_str(), ip.bytes.data()) != 1)
    return std::nullopt;
  return ip;
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> room{};
  if (inet_ntop(version == 4 ? AF_INET : AF_INET6, bytes.data(), room.data(), room.size()) ==
      nullptr)
    throw SystemError("cannot print an IP address", errno);
  return room.data();
}

bool IpAddress::is_loopback() const {
  return version == 4 ? bytes[0] == std::byte{IN_LOOPBACKNET}
                      : std::memcmp(bytes.data(), &in6addr_loopback, bytes.size()) == 0;
}

// Both families have the port in the same place.
IpPort IpPort::of(const sockaddr* address) {
  return {IpAddress::of(address).value(),
          ntohs(reinterpret_cast<const sockaddr_in*>(address)->sin_port)};
}

std::string IpPort::text() const {
  const std::string host = address.version == 4 ? address.text() : '[' + address.text() + ']';
  return host + ':' + std::to_string(port);
}

RawAddress IpPort::raw() const {
  const auto raw_of = [](const auto& own) {
    RawAddress raw{.size = sizeof own};
    std::memcpy(&raw.storage, &own, sizeof own);
    return raw;
  };
  if (address.version == 4) {
    sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&four.sin_addr, address.bytes.data(), sizeof four.sin_addr);
    return raw_of(four);
  }
  sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&six.sin6_addr, address.bytes.data(), sizeof six.sin6_addr);
  return raw_of(six);
}

std::uint16_t local_port(int socket) { return port_by(getsockname, socket); }

std::uint16_t peer_port(int socket) { return port_by(getpeername, socket); }

std::optional<HostPort> HostPort::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::optional<std::uint16_t> port = parse_port(text.substr(colon + 1));
  std::string_view host = text.substr(0, colon);
  const bool in_brackets = host.starts_with('[') && host.ends_with(']');
  if (in_brackets) host = host.substr(1, host.size() - 2);
  if (!port || host.empty() ||
      host.find_first_of(in_brackets ? "[]/@ " : "[]/@ :") != std::string_view::npos)
    return std::nullopt;
  return HostPort{std::string(host), *port};
}

IpAddress resolve_host(const std::string& name) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int status = getaddrinfo(name.c_str(), nullptr, &hints, &first); status != 0)
    throw std::invalid_argument("cannot find the host " + name + ": " + gai_strerror(status));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  const addrinfo* best = first;
  while (best != nullptr && best->ai_family != AF_INET) best = best->ai_next;
  return IpAddress::of((best != nullptr ? best : first)->ai_addr).value();
}

std::optional<IpPort> resolve_proxy(const std::string& option) try {
  if (option.empty()) return std::nullopt;
  const std::optional<HostPort> proxy = HostPort::parse(option);
  if (!proxy) throw std::invalid_argument("it is not HOST:PORT");
  return IpPort{resolve_host(proxy->host), proxy->port};
} catch (const std::invalid_argument& error) {
  throw std::invalid_argument("Proxy=" + option + ": " + error.what());
}

bool InterfaceAddress::is_on_subnet_of(const IpAddress& other) const {
  return subnet && subnet == subnet_of(other, netmask);
}

Interfaces list_interfaces() {
  ifaddrs* first = nullptr;
  checked(uninterrupted([&] { return getifaddrs(&first); }), "cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  Interfaces interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    add_once(interfaces.names, entry->ifa_name);
    if (const std::optional<IpAddress> address = IpAddress::of(entry->ifa_addr))
      interfaces.addresses.push_back(
          {.interface = entry->ifa_name,
           .address = *address,
           .subnet = subnet_of(*address, IpAddress::of(entry->ifa_netmask)),
           .netmask = IpAddress::of(entry->ifa_netmask),
           .on_loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0,
           .usable = (entry->ifa_flags & IFF_UP) != 0 && !is_link_local(*address)});
  }
  return interfaces;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 2> name{};
  checked(gethostname(name.data(), name.size() - 1), "cannot get the host's name");
  return name.data();
}

}  // namespace sluice::inline base
