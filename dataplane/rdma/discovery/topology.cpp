#include "dataplane/rdma/discovery/topology.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <memory>

namespace sluice::rdma {
namespace {

base::Strings paths_like(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only the expansion of a tilde is unsafe.
  if (glob(pattern.c_str(), 0, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

// Empty if the file cannot be read.
std::string first_line_of(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

template <class... Arguments>
std::string in_sysfs(fmt::format_string<Arguments...> path, Arguments&&... arguments) {
  const std::string root = base::environment("SYSFS_PATH");
  return (root.empty() ? "/sys" : root) + '/' +
         fmt::format(path, std::forward<Arguments>(arguments)...);
}

template <class Number>
std::optional<Number> number_at(const std::string& path) {
  Number number{};
  return std::ifstream(path) >> number ? std::optional(number) : std::nullopt;
}

std::optional<PortLink> link_at(const std::string& port) {
  const std::optional<double> gigabits = number_at<double>(port + "/rate");
  if (!gigabits || !first_line_of(port + "/state").ends_with(" ACTIVE")) return std::nullopt;
  return PortLink{static_cast<std::uint64_t>(*gigabits * 1e9),
                  first_line_of(port + "/link_layer") == "InfiniBand"};
}

// The numbers in a list such as "0-3,8".
std::vector<int> numbers_listed_at(const std::string& path) {
  std::vector<int> numbers;
  for (const std::string& range : base::split(first_line_of(path), ',')) {
    int first = 0;
    int last = 0;
    const int found = std::sscanf(range.c_str(), "%d-%d", &first, &last);
    for (int number = first; found > 0 && number <= (found == 2 ? last : first); ++number)
      numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

base::Strings interfaces_of(const std::string& device) {
  base::Strings interfaces;
  for (const char* kind : {"infiniband", "cxi"})
    for (const std::string& path : paths_like(in_sysfs("class/{}/{}/device/net/*", kind, device)))
      base::add_once(interfaces, path.substr(path.rfind('/') + 1));
  // A RoCE port names its interface beside each GID, also when that is a bond or a virtual one.
  for (const std::string& path :
       paths_like(in_sysfs("class/infiniband/{}/ports/*/gid_attrs/ndevs/0", device)))
    if (const std::string name = first_line_of(path); !name.empty())
      base::add_once(interfaces, name);
  return interfaces;
}

std::string rate_text(const std::string& device, int port) {
  return first_line_of(in_sysfs("class/infiniband/{}/ports/{}/rate", device, port));
}

std::optional<PortLink> link_of(const std::string& device, const base::Strings& interfaces) {
  if (interfaces.size() == 1)
    if (const auto index = number_at<int>(in_sysfs("class/net/{}/dev_port", interfaces.front())))
      if (auto link = link_at(in_sysfs("class/infiniband/{}/ports/{}", device, *index + 1)))
        return link;
  std::optional<PortLink> fastest;
  for (const std::string& port : paths_like(in_sysfs("class/infiniband/{}/ports/*", device)))
    if (const std::optional<PortLink> link = link_at(port);
        link && (!fastest || link->bits_per_second > fastest->bits_per_second))
      fastest = link;
  return fastest;
}

std::optional<int> distance_to(const std::string& device) {
  std::optional<int> home;
  for (const char* kind : {"infiniband", "cxi", "net"})
    if (!home) home = number_at<int>(in_sysfs("class/{}/{}/device/numa_node", kind, device));
  // The program's own CPUs, whichever thread asks.
  std::array<cpu_set_t, 8> allowed{};
  if (home.value_or(-1) < 0 || sched_getaffinity(getpid(), sizeof allowed, allowed.data()) != 0)
    return std::nullopt;

  std::ifstream distances(in_sysfs("devices/system/node/node{}/distance", *home));
  int total = 0;
  int cpus = 0;
  for (const int node : numbers_listed_at(in_sysfs("devices/system/node/online"))) {
    int distance = 0;
    if (!(distances >> distance)) return std::nullopt;
    for (const int cpu : numbers_listed_at(in_sysfs("devices/system/node/node{}/cpulist", node))) {
      if (!CPU_ISSET_S(cpu, sizeof allowed, allowed.data())) continue;
      total += distance;
      ++cpus;
    }
  }
  return cpus > 0 ? std::optional((total + cpus / 2) / cpus) : std::nullopt;
}

}  // namespace sluice::rdma
