#include "dataplane/rdma/discovery/candidates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "dataplane/rdma/discovery/topology.hpp"

namespace sluice::rdma {
namespace {

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

// The modes say what this plane can put up with. Each answer keeps those that its provider needs.
Owned<fi_info> make_hints(fi_progress progress) {
  Owned<fi_info> hints = duplicate(nullptr);
  hints->caps = FI_RMA | FI_READ | FI_REMOTE_READ | FI_MSG | FI_SEND | FI_RECV;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  fi_domain_attr& domain = *hints->domain_attr;
  domain.mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  domain.threading = FI_THREAD_SAFE;
  domain.resource_mgmt = FI_RM_ENABLED;
  domain.control_progress = domain.data_progress = progress;
  return hints;
}

// Null when nothing fits.
Owned<fi_info> ask_libfabric(fi_progress progress) {
  // Asked for less than 1.18, efa guesses whether its device can read: it emulates reads on older
  // ones, and aborts on a newer one that cannot. Older headers' structures serve for 1.18 too.
  constexpr auto wanted =
      std::max<std::uint32_t>(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION), FI_VERSION(1, 18));
  const std::uint32_t version = std::min(wanted, fi_version());
  const Owned<fi_info> hints = make_hints(progress);
  const ProviderStart start;
  fi_info* list = nullptr;
  const int result = fi_getinfo(version, nullptr, nullptr, 0, hints.get(), &list);
  if (result == -FI_ENODATA) return nullptr;
  check(result, "fi_getinfo");
  return Owned<fi_info>(list);
}

Quirks quirks_of(const fi_info& info) {
  return {Provider(text_or_empty(info.fabric_attr->prov_name)),
          text_or_empty(info.fabric_attr->name), fi_version()};
}

// Asking for automatic progress hides the providers that lack it, cxi and efa among them.
std::array<Owned<fi_info>, 2> ask_with_and_without_progress() {
  Owned<fi_info> any = ask_libfabric(FI_PROGRESS_UNSPEC);
  for (const fi_info* info = any.get(); info != nullptr; info = info->next)
    if (quirks_of(*info).has(Quirk::progress_hint_is_global)) return {std::move(any)};
  return {ask_libfabric(FI_PROGRESS_AUTO), std::move(any)};
}

std::string source_address_of(const fi_info& info) {
  const bool is_ip = info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN ||
                     info.addr_format == FI_SOCKADDR_IN6;
  const auto address =
      base::IpAddress::of(is_ip ? static_cast<const sockaddr*>(info.src_addr) : nullptr);
  return address ? address->text() : "";
}

std::string device_of(const std::string& domain) {
  for (const std::string_view suffix : {"-dgram", "-dgrm", "-rdm", "-xrc"})
    if (domain.ends_with(suffix)) return domain.substr(0, domain.size() - suffix.size());
  return domain;
}

// A domain that leaves the choice to psm3 lists its units, as "autoselect:eth0;eth1", and under
// PSM3_MULTIRAIL is the only one.
bool is_on_plain_sockets(const Candidate& candidate, const Devices& devices) {
  const std::string units = candidate.domain.substr(candidate.domain.find(':') + 1);
  return candidate.has(Quirk::may_run_on_sockets) &&
         base::contains(devices.interfaces, units.substr(0, units.find(';')));
}

Candidate make_candidate(const fi_info& info, const Devices& devices) {
  Candidate candidate{.info = duplicate(&info),
                      .provider = Provider(text_or_empty(info.fabric_attr->prov_name)),
                      .quirks = quirks_of(info),
                      .fabric = text_or_empty(info.fabric_attr->name),
                      .domain = text_or_empty(info.domain_attr->name),
                      .address = source_address_of(info)};
  candidate.device = device_of(candidate.domain);
  candidate.hardware = candidate.provider.is_hardware() && !is_on_plain_sockets(candidate, devices);
  for (const base::InterfaceAddress& known : devices.addresses) {
    if (known.address.text() != candidate.address) continue;
    base::add_once(candidate.interfaces, known.interface);
    candidate.subnet = known.subnet ? known.subnet->text() : "";
  }
  if (candidate.hardware && candidate.interfaces.empty())
    candidate.interfaces = interfaces_of(candidate.device);
  if (info.nic != nullptr && info.nic->link_attr != nullptr)
    candidate.bits_per_second = info.nic->link_attr->speed;
  // Before 2.0, libfabric takes HDR, NDR and links of two lanes for a rate of 0.
  if (const std::optional<PortLink> link = link_of(candidate.device, candidate.interfaces)) {
    candidate.bits_per_second = link->bits_per_second;
    candidate.is_infiniband = link->is_infiniband;
  }
  candidate.distance = distance_to(candidate.device);
  return candidate;
}

}  // namespace

std::string Candidate::subject() const { return fmt::format("{} on {}", provider.name(), domain); }

std::string Candidate::id() const { return base::join({provider.name(), domain, address}, "/"); }

std::string Candidate::facts() const {
  return base::join({fabric.empty() ? "" : "fabric " + fabric, base::join(interfaces), address,
                     bits_per_second == 0 ? "" : fmt::format("{:g} Gb/s", bits_per_second / 1e9),
                     is_infiniband ? "InfiniBand" : "",
                     distance ? fmt::format("at distance {}", *distance) : ""});
}

std::vector<Candidate> find_candidates(const Devices& devices) {
  std::vector<Candidate> candidates;
  base::Strings seen;
  base::Strings with_address;
  for (const Owned<fi_info>& list : ask_with_and_without_progress()) {
    for (const fi_info* info = list.get(); info != nullptr; info = info->next) {
      Candidate candidate = make_candidate(*info, devices);
      if (candidate.has(Quirk::serves_only_known_peers) || base::contains(seen, candidate.id()))
        continue;
      seen.push_back(candidate.id());
      if (!candidate.address.empty()) with_address.push_back(candidate.subject());
      candidates.push_back(std::move(candidate));
    }
  }
  // verbs lists each device once more by its GID, which is a last resort for one that has no IP.
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return candidate.address.empty() && base::contains(with_address, candidate.subject());
  });
  return candidates;
}

}  // namespace sluice::rdma
