#include "base/limits.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <thread>

namespace sluice::inline base {

std::optional<std::uint64_t> soft_limit(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

DescriptorReserve::DescriptorReserve()
    : limit(soft_limit(RLIMIT_NOFILE).value_or(INT32_MAX)),
      size(std::min<std::uint64_t>(limit / 4, 64)) {}

int outwait_crowd(FunctionRef<int()> make_descriptor) {
  for (int naps_left = 250;; --naps_left) {
    const int descriptor = make_descriptor();
    if (descriptor >= 0 || errno != EMFILE || naps_left == 0) return descriptor;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::string ephemeral_ports() {
  const std::string name = "net.ipv4.ip_local_port_range";
  std::string first;
  std::string last;
  std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> first >> last;
  return last.empty() ? name : name + " (" + first + " to " + last + ")";
}

}  // namespace sluice::inline base
