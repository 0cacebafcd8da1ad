#include "control/rendezvous/tcp_endpoint.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <optional>

#include "runtime/failure.hpp"

namespace sluice::control {
namespace {

struct LocalAddress {
  std::string interface;
  std::string address;
};

// Empty for other families, and for a link-local address, whose scope means nothing to a peer.
std::string numeric(const sockaddr& address) {
  const void* bits = nullptr;
  if (address.sa_family == AF_INET) {
    bits = &reinterpret_cast<const sockaddr_in&>(address).sin_addr;
  } else if (address.sa_family == AF_INET6) {
    const in6_addr& ipv6 = reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
    if (!IN6_IS_ADDR_LINKLOCAL(&ipv6)) bits = &ipv6;
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  return bits != nullptr && inet_ntop(address.sa_family, bits, text.data(), text.size()) != nullptr
             ? text.data()
             : "";
}

std::vector<LocalAddress> local_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) fail_system("list the network interfaces", errno);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<LocalAddress> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || (entry->ifa_flags & IFF_UP) == 0) continue;
    if (std::string address = numeric(*entry->ifa_addr); !address.empty())
      found.push_back({entry->ifa_name, std::move(address)});
  }
  return found;
}

}  // namespace

std::string TcpEndpoint::url() const {
  return is_ipv6() ? fmt::format("tcp://[{}]:{}", address, port)
                   : fmt::format("tcp://{}:{}", address, port);
}

TcpEndpoint TcpEndpoint::from_url(std::string_view url) {
  constexpr std::string_view scheme = "tcp://";
  const std::size_t colon = url.rfind(':');
  TcpEndpoint endpoint;
  if (url.starts_with(scheme) && colon > scheme.size()) {
    endpoint.address = url.substr(scheme.size(), colon - scheme.size());
    std::erase_if(endpoint.address, [](char c) { return c == '[' || c == ']' || c == '\0'; });
    const char* end = url.data() + url.size();
    in6_addr bits{};
    if (std::from_chars(url.data() + colon + 1, end, endpoint.port).ptr == end &&
        inet_pton(endpoint.is_ipv6() ? AF_INET6 : AF_INET, endpoint.address.c_str(), &bits) == 1 &&
        endpoint.port != 0 && endpoint.url() == url)
      return endpoint;
  }
  fail(ErrorCode::protocol, "'{}' is not of the form tcp://IP:PORT", url.substr(0, 80));
}

std::vector<std::string> interface_names() {
  std::vector<std::string> names;
  for (const LocalAddress& local : local_addresses())
    if (std::ranges::count(names, local.interface) == 0) names.push_back(local.interface);
  return names;
}

std::vector<std::string> own_addresses() {
  std::vector<std::string> addresses;
  for (LocalAddress& local : local_addresses()) addresses.push_back(std::move(local.address));
  return addresses;
}

void require_interface(std::string_view option, const std::string& name) {
  if (name.empty()) return;
  if (const std::vector<std::string> names = interface_names();
      std::ranges::count(names, name) == 0)
    fail(ErrorCode::invalid_option,
         "{}={}: no network interface of that name is up and has an address; those that do: {}",
         option, name, listed(names));
}

std::vector<TcpEndpoint> listen_on(const std::string& interface,
                                   FunctionRef<std::uint16_t(const TcpEndpoint&)> listen) {
  std::vector<TcpEndpoint> endpoints;
  std::optional<Error> first_failure;
  for (const LocalAddress& local : local_addresses()) {
    if (!interface.empty() && local.interface != interface) continue;
    try {
      endpoints.push_back({local.address, listen({local.address, 0})});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::resource_exhausted) throw;
      if (!first_failure) first_failure = error;
    }
  }
  if (!endpoints.empty()) return endpoints;
  throw first_failure.value_or(Error(
      ErrorCode::unreachable, "no network interface is up and has an address, not even loopback"));
}

}  // namespace sluice::control
