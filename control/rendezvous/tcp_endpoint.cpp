#include "control/rendezvous/tcp_endpoint.hpp"

#include <arpa/inet.h>

#include <charconv>

#include "runtime/failure.hpp"

namespace sluice::control {
namespace {

std::vector<InterfaceAddress> local_addresses() {
  std::vector<InterfaceAddress> addresses = list_interfaces().addresses;
  std::erase_if(addresses, [](const InterfaceAddress& each) { return !each.usable; });
  return addresses;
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

Strings own_addresses() {
  Strings addresses;
  for (const InterfaceAddress& local : local_addresses()) addresses.push_back(local.address.text());
  return addresses;
}

void require_interface(std::string_view option, const std::string& name) {
  if (name.empty()) return;
  Strings names;
  for (const InterfaceAddress& local : local_addresses()) add_once(names, local.interface);
  if (!contains(names, name))
    fail(ErrorCode::invalid_option,
         "{}={}: no network interface of that name is up and has an address; those that do: {}",
         option, name, listed(names));
}

std::vector<TcpEndpoint> listen_on(const std::string& interface, const PortRange& ports,
                                   Listen listen) {
  std::vector<TcpEndpoint> endpoints;
  std::optional<Error> first_failure;
  for (const InterfaceAddress& local : local_addresses()) {
    if (!interface.empty() && local.interface != interface) continue;
    try {
      const std::string address = local.address.text();
      ports.take_one("cannot listen on " + address, [&](std::uint16_t port) {
        const std::optional<std::uint16_t> bound = listen({address, port});
        if (bound) endpoints.push_back({address, *bound});
        return bound.has_value();
      });
    } catch (const std::runtime_error&) {
      const Error error = current_error();
      if (error.code() == ErrorCode::resource_exhausted) throw;
      if (!first_failure) first_failure = error;
    }
  }
  if (!endpoints.empty()) return endpoints;
  throw first_failure.value_or(Error(
      ErrorCode::unreachable, "no network interface is up and has an address, not even loopback"));
}

}  // namespace sluice::control
