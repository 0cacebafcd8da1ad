#include "dataplane/rdma/discovery/advice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.hpp"

namespace sluice::rdma {
namespace {

std::string universe_advice(const Candidate& candidate, const Devices& devices) {
  constexpr int entries_per_peer = 256;  // As ofi_rxm reckons.
  for (const VerbsPort& port : devices.ports)
    if (port.device == candidate.device && port.largest_queue >= entries_per_peer)
      return fmt::format(
          "{} allows {} entries in a completion queue, so set FI_UNIVERSE_SIZE={} "
          "or less",
          port.device, port.largest_queue, port.largest_queue / entries_per_peer);
  return "if the device has a small completion queue, lower FI_UNIVERSE_SIZE";
}

std::string address_advice(const base::Strings& interfaces) {
  return fmt::format(
      "give {} an IP address, which librdmacm needs",
      interfaces.empty() ? "its IPoIB or Ethernet interface" : base::join(interfaces, " or "));
}

base::Strings addresses_of(const base::Strings& interfaces, const Devices& devices) {
  base::Strings addresses;
  for (const base::InterfaceAddress& known : devices.addresses)
    if (base::contains(interfaces, known.interface)) addresses.push_back(known.address.text());
  return addresses;
}

bool is_down(const Candidate& candidate, const Devices& devices) {
  bool listed = false;
  for (const VerbsPort& port : devices.ports) {
    if (port.device != candidate.device) continue;
    if (port.active) return false;
    listed = true;
  }
  const fid_nic* nic = candidate.info->nic;
  return listed ||
         (nic != nullptr && nic->link_attr != nullptr && nic->link_attr->state == FI_LINK_DOWN);
}

Finding port_note(const VerbsPort& port, const Devices& devices) {
  const std::string addresses = base::join(addresses_of(port.interfaces, devices));
  return {
      SLUICE_FINDING_NOTE, fmt::format("{} port {}", port.device, port.number),
      base::join({port.facts,
                  port.interfaces.empty() ? "no network interface" : base::join(port.interfaces),
                  addresses.empty() ? "no IP address" : addresses})};
}

}  // namespace

std::string advice_for(const CallFailure& failure, const Candidate& candidate,
                       const Devices& devices) {
  if (failure.may_be_locked_memory()) return locked_memory_advice;
  if (failure.code() == FI_EMFILE) return "raise ulimit -n";
  if (candidate.has(Quirk::needs_ip_address) && candidate.address.empty())
    return address_advice(candidate.interfaces);
  if (candidate.has(Quirk::queue_sized_by_universe) && failure.call() == "fi_enable" &&
      failure.code() == FI_EINVAL)
    return universe_advice(candidate, devices);
  if (candidate.has(Quirk::needs_gid_index) && failure.call() == "fi_av_insert")
    return "on RoCE, set FI_VERBS_GID_IDX to the index of the GID that holds the IP address";
  if (candidate.has(Quirk::slingshot_vni) && base::environment("SLINGSHOT_VNIS").empty())
    return "this job step has no VNI; on one node, use srun --network=single_node_vni,job_vni";
  return "FI_LOG_LEVEL=warn shows the provider's own account";
}

Failure with_advice(const CallFailure& failure) {
  return {failure.status(),
          base::join({failure.what(), failure.may_be_locked_memory() ? locked_memory_advice : ""},
                     "; ")};
}

std::optional<Finding> visible_defect(const Candidate& candidate, const Devices& devices) {
  if (is_down(candidate, devices))
    return Finding{SLUICE_FINDING_REJECTED, candidate.subject(), "the device has no active port",
                   "check its cable and the subnet manager"};
  return std::nullopt;
}

std::vector<Finding> unoffered_devices(const std::vector<Candidate>& offered,
                                       const Devices& devices) {
  // Omni-Path's domains do not bear their devices' names, so only an empty list proves anything.
  if (std::ranges::any_of(offered, &Candidate::hardware)) return {};
  const base::Strings variables = narrowing_variables();
  std::vector<Finding> findings;
  for (const VerbsPort& port : devices.ports) {
    if (!port.active) continue;
    Finding finding{SLUICE_FINDING_REJECTED, fmt::format("{} port {}", port.device, port.number),
                    "the port is active, but libfabric offers no provider for it",
                    "use a libfabric that has this device's provider"};
    if (!variables.empty())
      finding.advice = "check " + base::join(variables);
    else if (addresses_of(port.interfaces, devices).empty())
      finding.advice = address_advice(port.interfaces);
    findings.push_back(std::move(finding));
  }
  return findings;
}

base::Strings narrowing_variables() {
  base::Strings variables;
  for (const char* name :
       {"FI_PROVIDER", "FI_PROVIDER_PATH", "FABRIC_PROVIDER", "FABRIC_IFACE", "FI_VERBS_IFACE",
        "FI_VERBS_DEVICE_NAME", "FI_VERBS_GID_IDX", "FI_UNIVERSE_SIZE", "FI_CXI_DEVICE_NAME",
        "SLINGSHOT_VNIS", "SLINGSHOT_DEVICES", "FI_EFA_IFACE", "FI_EFA_USE_DEVICE_RDMA", "PSM3_NIC",
        "HFI_UNIT", "FI_TCP_IFACE", "FI_NET_IFACE", "FI_UDP_IFACE", "FI_SOCKETS_IFACE"})
    if (const std::string value = base::environment(name); !value.empty())
      variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

std::vector<Finding> host_notes(const Devices& devices, bool needs_monitor) {
  std::vector<Finding> notes{
      {SLUICE_FINDING_NOTE, "libfabric", "version " + version_text(fi_version())}};
  for (const VerbsPort& port : devices.ports) notes.push_back(port_note(port, devices));
  if (devices.ports.empty()) notes.push_back({SLUICE_FINDING_NOTE, "libibverbs", "no devices"});
  const std::optional<std::uint64_t> limit = base::soft_limit(RLIMIT_MEMLOCK);
  notes.push_back({SLUICE_FINDING_NOTE, "locked memory",
                   limit ? fmt::format("ulimit -l is {} KiB", *limit / 1024) : locked_memory_text(),
                   limit && !devices.ports.empty() ? locked_memory_advice : ""});
  const std::string monitor = base::environment("FI_MR_CACHE_MONITOR");
  notes.push_back({SLUICE_FINDING_NOTE, "registration cache",
                   monitor.empty() ? "libfabric's default monitor" : "monitored by " + monitor,
                   monitor.empty() && needs_monitor
                       ? "on cxi and efa, FI_MR_CACHE_MONITOR=kdreg2 or userfaultfd spares "
                         "threaded programs the rewriting of mmap"
                       : ""});
  if (const base::Strings variables = narrowing_variables(); !variables.empty())
    notes.push_back({SLUICE_FINDING_NOTE, "environment", base::join(variables, " ")});
  return notes;
}

}  // namespace sluice::rdma
