#include "base/limits.hpp"

#include <fstream>

namespace sluice::inline base {

std::optional<std::uint64_t> soft_limit(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

std::string ephemeral_ports() {
  const std::string name = "net.ipv4.ip_local_port_range";
  std::string first;
  std::string last;
  std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> first >> last;
  return last.empty() ? name : name + " (" + first + " to " + last + ")";
}

}  // namespace sluice::inline base
