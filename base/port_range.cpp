#include "base/port_range.hpp"

#include <charconv>

#include "base/limits.hpp"
#include "base/system_error.hpp"
#include "base/text.hpp"

namespace sluice::inline base {

std::optional<std::uint16_t> parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc() || end != text.end() || port == 0) return std::nullopt;
  return port;
}

std::optional<PortRange> PortRange::parse(std::string_view text) {
  if (lower_case(text) == "any") return PortRange();
  const std::size_t mark = text.find_first_of("-:");
  const auto first = parse_port(text.substr(0, mark));
  const auto last = mark == std::string_view::npos ? first : parse_port(text.substr(mark + 1));
  if (!first || !last || *first > *last) return std::nullopt;
  return PortRange{*first, *last};
}

void PortRange::take_one(std::string_view action, FunctionRef<bool(std::uint16_t)> bind) const {
  for (unsigned port = first; port <= last; ++port)
    if (bind(static_cast<std::uint16_t>(port))) return;
  const std::string range =
      first == 0 ? ephemeral_ports()
                 : std::string(option) + "=" + std::to_string(first) + "-" + std::to_string(last);
  throw SystemError(action, EADDRINUSE,
                    "out of ports: all of " + range + " are taken; widen that range");
}

}  // namespace sluice::inline base
