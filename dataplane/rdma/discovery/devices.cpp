#include "dataplane/rdma/discovery/devices.hpp"

#include <fmt/core.h>
#include <glob.h>
#ifdef SLUICE_HAVE_VERBS
#include <infiniband/verbs.h>
#endif

#include <fstream>
#include <memory>
#include <span>

#include "base/limits.hpp"
#include "dataplane/common/failure.hpp"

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

#ifdef SLUICE_HAVE_VERBS
std::string verbs_error(const char* call, int error) {
  return fmt::format("{}: {}", call, base::describe_errno(error));
}

VerbsPort query_port(ibv_context& context, const ibv_device_attr& device, int number) {
  VerbsPort port{.device = ibv_get_device_name(context.device), .number = number};
  port.interfaces = interfaces_of(port.device);
  port.largest_queue = device.max_cqe;
  ibv_port_attr attributes{};
  if (const int error = ibv_query_port(&context, number, &attributes); error != 0) {
    port.facts = verbs_error("ibv_query_port", error);
    return port;
  }
  port.active = attributes.state == IBV_PORT_ACTIVE;
  port.facts = base::join(
      {ibv_port_state_str(attributes.state),
       attributes.link_layer == IBV_LINK_LAYER_ETHERNET ? "Ethernet" : "InfiniBand",
       first_line_of(fmt::format("/sys/class/infiniband/{}/ports/{}/rate", port.device, number))});
  return port;
}

std::vector<VerbsPort> query_device(ibv_device& device) {
  const auto broken = [&](const char* call, int error) {
    return std::vector<VerbsPort>{
        {.device = ibv_get_device_name(&device), .number = 1, .facts = verbs_error(call, error)}};
  };
  const std::unique_ptr<ibv_context, decltype(&ibv_close_device)> context(ibv_open_device(&device),
                                                                          ibv_close_device);
  if (!context) return broken("ibv_open_device", errno);
  ibv_device_attr attributes{};
  if (const int error = ibv_query_device(context.get(), &attributes); error != 0)
    return broken("ibv_query_device", error);
  std::vector<VerbsPort> ports;
  for (int number = 1; number <= attributes.phys_port_cnt; ++number)
    ports.push_back(query_port(*context, attributes, number));
  return ports;
}

void find_ports(Devices& devices) {
  int count = 0;
  const std::unique_ptr<ibv_device*, decltype(&ibv_free_device_list)> list(
      ibv_get_device_list(&count), ibv_free_device_list);
  if (!list) return;  // The kernel has no RDMA support loaded.
  for (ibv_device* device : std::span(list.get(), count))
    for (VerbsPort& port : query_device(*device)) devices.ports.push_back(std::move(port));
}
#else
void find_ports(Devices& /*devices*/) {}
#endif

// The kernel counts what RDMA devices pin apart from what mlock does, and limits each.
std::uint64_t pinned_kib() {
  std::ifstream status("/proc/self/status");
  std::uint64_t kib = 0;
  for (std::string word; status >> word;)
    if (word == "VmPin:") status >> kib;
  return kib;
}

}  // namespace

Devices find_devices() try {
  base::Interfaces interfaces = base::list_interfaces();
  Devices devices{std::move(interfaces.names), std::move(interfaces.addresses)};
  find_ports(devices);
  return devices;
} catch (const base::SystemError& error) {
  throw dataplane::to_failure(error);
}

base::Strings interfaces_of(const std::string& device) {
  base::Strings interfaces;
  for (const char* kind : {"infiniband", "cxi"})
    for (const std::string& path :
         paths_like(fmt::format("/sys/class/{}/{}/device/net/*", kind, device)))
      base::add_once(interfaces, path.substr(path.rfind('/') + 1));
  // A RoCE port names its interface beside each GID, also when that is a bond or a virtual one.
  for (const std::string& path :
       paths_like(fmt::format("/sys/class/infiniband/{}/ports/*/gid_attrs/ndevs/0", device)))
    if (const std::string name = first_line_of(path); !name.empty())
      base::add_once(interfaces, name);
  return interfaces;
}

std::string locked_memory_text() {
  const std::optional<std::uint64_t> limit = base::soft_limit(RLIMIT_MEMLOCK);
  if (!limit) return "ulimit -l is unlimited";
  return fmt::format("ulimit -l allows {} KiB of locked memory, and {} KiB are pinned",
                     *limit / 1024, pinned_kib());
}

}  // namespace sluice::rdma
