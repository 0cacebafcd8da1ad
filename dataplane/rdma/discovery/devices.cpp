#include "dataplane/rdma/discovery/devices.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#ifdef SLUICE_HAVE_VERBS
#include <infiniband/verbs.h>
#endif

#include <fstream>
#include <memory>
#include <span>

#include "base/limits.hpp"
#include "dataplane/common/failure.hpp"
#include "dataplane/rdma/discovery/topology.hpp"

namespace sluice::rdma {
namespace {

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
  port.facts =
      base::join({ibv_port_state_str(attributes.state),
                  attributes.link_layer == IBV_LINK_LAYER_ETHERNET ? "Ethernet" : "InfiniBand",
                  rate_text(port.device, number)});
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

// As efa itself decides it. An older libibverbs lacks the call.
bool is_fork_safe() {
  constexpr int needs_no_care = 2;  // IBV_FORK_UNNEEDED
  const auto status = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "ibv_is_fork_initialized"));
  const auto is_set = [](const char* name) { return !base::environment(name).empty(); };
  return (status != nullptr && status() == needs_no_care) || is_set("FI_EFA_FORK_SAFE") ||
         is_set("RDMAV_FORK_SAFE") || is_set("IBV_FORK_SAFE");
}

std::string locked_memory_text() {
  const std::optional<std::uint64_t> limit = base::soft_limit(RLIMIT_MEMLOCK);
  if (!limit) return "ulimit -l is unlimited";
  return fmt::format("ulimit -l allows {} KiB of locked memory, and {} KiB are pinned",
                     *limit / 1024, pinned_kib());
}

}  // namespace sluice::rdma
