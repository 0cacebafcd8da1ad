// The ports that a process may listen on.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/function_ref.hpp"

namespace sluice::inline base {

// Port 0 lets the kernel choose.
struct PortRange {
  // "50000-50099", "50000:50099", one port, or "any".
  static std::optional<PortRange> parse(std::string_view text);

  // Offers each port in turn, until `bind` gives true. If none does, the SystemError is a shortage.
  void take_one(std::string_view action, FunctionRef<bool(std::uint16_t)> bind) const;

  std::uint16_t first = 0;
  std::uint16_t last = 0;
  const char* option = "PortRange";  // what to blame
};

// 1 to 65535.
std::optional<std::uint16_t> parse_port(std::string_view text);

}  // namespace sluice::inline base
