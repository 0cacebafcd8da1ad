#include "dataplane/rdma/fabric/device_selector.hpp"

#include <fmt/core.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include "base/descriptor.hpp"
#include "dataplane/common/failure.hpp"
#include "dataplane/rdma/discovery/advice.hpp"
#include "dataplane/rdma/discovery/ranking.hpp"
#include "dataplane/rdma/fabric/exact_access.hpp"
#include "dataplane/rdma/fabric/verified_read.hpp"

namespace sluice::rdma {
namespace {

constexpr const char* candidate_option = "candidate";

constexpr const char* remote_write_advice =
    "FI_MR_CACHE_MAX_COUNT=0 turns that cache off for the whole process; on a fabric whose users "
    "you trust, rdma.RemoteWrite=allow leaves it as it is";

bool is_on(const Candidate& candidate, const std::string& name) {
  return name == candidate.domain || name == candidate.device ||
         base::contains(candidate.interfaces, name);
}

std::string one_line(const Finding& finding) {
  return fmt::format("{}: {}{}", finding.subject, finding.detail,
                     finding.advice.empty() ? "" : " (" + finding.advice + ")");
}

// A provider that runs out of descriptors reports any error at all, or stalls in the verified read.
void require_descriptors() {
  std::array<base::Descriptor, 32> enough_for_a_set_up;
  for (base::Descriptor& descriptor : enough_for_a_set_up)
    descriptor =
        base::Descriptor(dataplane::checked(eventfd(0, EFD_CLOEXEC), "opening a provider"));
}

}  // namespace

DeviceSelector::DeviceSelector(Config config)
    : config_(std::move(config)), devices_(find_devices()) {
  read_options();
  std::vector<Candidate> offered = find_candidates(devices_);
  for (const Candidate& candidate : offered)
    base::add_once(offered_providers_, candidate.provider.name());
  check_names(offered);
  if (config_.fabric_provider.empty() && config_.data_interface.empty() && only_candidate_.empty())
    defective_ = unoffered_devices(offered, devices_);
  for (Candidate& candidate : offered) admit(std::move(candidate));
  rank_candidates(candidates_, config_);
}

void DeviceSelector::read_options() {
  for (const auto& [key, value] : config_.options) {
    const std::string word = base::lower_case(value);
    if (key == candidate_option)
      only_candidate_ = value;
    else if (key != "remotewrite")
      throw Failure(SLUICE_INVALID, fmt::format("there is no option rdma.{}; there are "
                                                "rdma.Candidate and rdma.RemoteWrite",
                                                key));
    else if (word == "allow" || word == "refuse")
      allows_remote_write_ = word == "allow";
    else
      throw Failure(SLUICE_INVALID,
                    fmt::format("rdma.RemoteWrite={}: give allow or refuse", value));
  }
}

void DeviceSelector::check_names(const std::vector<Candidate>& offered) const {
  const Provider wanted(config_.fabric_provider);
  base::Strings domains;
  base::Strings ids;
  bool provider_exists = wanted.name().empty() || wanted.is_known();
  bool interface_exists =
      config_.data_interface.empty() || base::contains(devices_.interfaces, config_.data_interface);
  for (const Candidate& candidate : offered) {
    provider_exists |= candidate.provider.matches(wanted);
    interface_exists |= is_on(candidate, config_.data_interface);
    if (!base::contains(devices_.interfaces, candidate.domain))
      base::add_once(domains, candidate.domain);
    ids.push_back(candidate.id());
  }
  for (const VerbsPort& port : devices_.ports) {
    interface_exists |= port.device == config_.data_interface;
    base::add_once(domains, port.device);
  }
  if (!provider_exists)
    throw Failure(SLUICE_INVALID,
                  fmt::format("FabricProvider={} is not a libfabric provider; this host has: {}",
                              wanted.name(), base::listed(offered_providers_)));
  if (!interface_exists)
    throw Failure(SLUICE_INVALID,
                  fmt::format("DataInterface={} does not exist; fabric domains: {}; network "
                              "interfaces: {}",
                              config_.data_interface, base::listed(domains),
                              base::listed(devices_.interfaces)));
  if (!only_candidate_.empty() && !base::contains(ids, only_candidate_))
    throw Failure(SLUICE_INVALID, fmt::format("rdma.Candidate={} does not exist; this host has: {}",
                                              only_candidate_, base::listed(ids)));
}

// Empty if the options allow the candidate.
std::string DeviceSelector::reason_to_pass_over(const Candidate& candidate) const {
  if (!only_candidate_.empty())
    return candidate.id() == only_candidate_ ? "" : "rdma.Candidate names another";
  if (config_.fabric_provider.empty() && !candidate.hardware)
    return "a software provider, used only when FabricProvider names it";
  if (!config_.fabric_provider.empty() &&
      !candidate.provider.matches(Provider(config_.fabric_provider)))
    return "FabricProvider names another";
  if (!config_.data_interface.empty())
    return is_on(candidate, config_.data_interface) ? "" : "DataInterface names another";
  if (candidate.provider.uses_sockets() && !config_.network_interface.empty())
    return is_on(candidate, config_.network_interface) ? "" : "NetworkInterface names another";
  return "";
}

void DeviceSelector::admit(Candidate candidate) {
  const std::string reason = reason_to_pass_over(candidate);
  if (!reason.empty()) {
    // A software provider comes once for each address of each interface, and gets one row.
    const bool wanted = candidate.provider.matches(Provider(config_.fabric_provider));
    const std::string subject =
        candidate.hardware || wanted ? candidate.subject() : candidate.provider.name();
    if (std::ranges::count(passed_over_, subject, &Finding::subject) == 0)
      passed_over_.push_back({SLUICE_FINDING_REJECTED, subject, reason});
  } else if (std::optional<Finding> defect = visible_defect(candidate, devices_)) {
    defective_.push_back(std::move(*defect));
  } else {
    candidates_.push_back(std::move(candidate));
  }
}

void DeviceSelector::require_candidates() const {
  if (!candidates_.empty()) return;
  if (!defective_.empty()) throw all_rejected();
  const base::Strings variables = narrowing_variables();
  const std::string offer = fmt::format(
      "libfabric {} offers {}{}", version_text(fi_version()), base::listed(offered_providers_),
      variables.empty() ? "" : " under " + base::join(variables, " "));
  const std::string& interface =
      config_.data_interface.empty() ? config_.network_interface : config_.data_interface;
  // A provider that the user asked for, and does not get, is worth a warning.
  if (!config_.fabric_provider.empty())
    throw Failure(SLUICE_FAILED,
                  fmt::format("FabricProvider={} has no device{}; {}", config_.fabric_provider,
                              interface.empty() ? " here" : " on " + interface, offer));
  throw Failure(SLUICE_UNAVAILABLE,
                fmt::format("no RDMA device{}; {}; a software provider is used only when "
                            "FabricProvider names it",
                            config_.data_interface.empty() ? "" : " on " + interface, offer));
}

std::optional<OpenCandidate> DeviceSelector::open(const Candidate& candidate,
                                                  const std::string& job_key) {
  if (const auto earlier = tried_.find(&candidate);
      earlier != tried_.end() && earlier->second.verdict == SLUICE_FINDING_REJECTED)
    return std::nullopt;
  require_descriptors();
  try {
    const base::PortRange ports{config_.first_port, config_.last_port};
    OpenCandidate opened{Domain::open(candidate, job_key, ports)};
    opened.endpoint = open_verified(opened.domain, config_);
    const bool is_writable = grants_writes(*opened.endpoint);
    if (is_writable && !allows_remote_write_) {
      reject(candidate,
             "another library of this process, such as MPI, has libfabric's registration cache "
             "on, under which anyone who guesses a key could write to this process's memory",
             remote_write_advice);
      return std::nullopt;
    }
    warn_about(candidate);
    const Finding& chosen =
        tried_[&candidate] = {SLUICE_FINDING_CHOSEN, candidate.subject(),
                              base::join({candidate.facts(), "read verified",
                                          is_writable ? "open to remote writes" : ""})};
    config_.log(SLUICE_LOG_DEBUG, "chose " + one_line(chosen));
    return opened;
  } catch (const CallFailure& failure) {
    reject(candidate, failure.what(), advice_for(failure, candidate, devices_));
  } catch (const Failure& failure) {
    reject(candidate, failure.what(), "");
  }
  return std::nullopt;
}

void DeviceSelector::warn_about(const Candidate& chosen) const {
  if (chosen.has(Quirk::aborts_on_fork) && !is_fork_safe())
    config_.log(SLUICE_LOG_WARNING,
                "on this kernel, efa aborts the process if it forks; if the program starts others, "
                "set FI_EFA_FORK_SAFE=1");
  // Falling to a management port would otherwise go unnoticed.
  for (const auto& [other, finding] : tried_)
    if (finding.verdict == SLUICE_FINDING_REJECTED && other->hardware &&
        other->bits_per_second > chosen.bits_per_second)
      return config_.log(SLUICE_LOG_WARNING,
                         fmt::format("using {} ({}), since a faster device failed: {}",
                                     chosen.subject(), chosen.facts(), one_line(finding)));
}

std::optional<Finding> DeviceSelector::rails_note() const {
  const std::size_t rails = count_rails(candidates_, config_);
  if (rails < 2) return std::nullopt;
  base::Strings devices;
  for (const Candidate& rail : std::span(candidates_).first(rails)) devices.push_back(rail.domain);
  return Finding{SLUICE_FINDING_NOTE, "rails",
                 fmt::format("with {} on a host, large reads are striped over {}",
                             config_.host_ranks == 1 ? "one rank"
                                                     : fmt::format("{} ranks", config_.host_ranks),
                             base::join(devices))};
}

void DeviceSelector::reject(const Candidate& candidate, const std::string& detail,
                            const std::string& advice) {
  const Finding& rejected =
      tried_[&candidate] = {SLUICE_FINDING_REJECTED, candidate.subject(), detail, advice};
  config_.log(SLUICE_LOG_INFO, "rejected " + one_line(rejected));
}

Failure DeviceSelector::all_rejected() const {
  base::Strings reasons;
  for (const auto& [candidate, finding] : tried_)
    if (finding.verdict == SLUICE_FINDING_REJECTED) base::add_once(reasons, one_line(finding));
  for (const Finding& finding : defective_) base::add_once(reasons, one_line(finding));
  return {SLUICE_FAILED, base::join(reasons, "; ")};
}

std::vector<Finding> DeviceSelector::findings() const {
  std::vector<Finding> findings;
  for (const Candidate& candidate : candidates_) {
    const auto tried = tried_.find(&candidate);
    findings.push_back(tried != tried_.end() ? tried->second
                                             : Finding{SLUICE_FINDING_CANDIDATE,
                                                       candidate.subject(),
                                                       candidate.facts(),
                                                       "",
                                                       {{candidate_option, candidate.id()}}});
  }
  if (std::optional<Finding> rails = rails_note()) findings.push_back(std::move(*rails));
  const bool needs_monitor = !candidates_.empty() &&
                             candidates_.front().has(Quirk::hooks_allocator) &&
                             !candidates_.front().has(Quirk::cache_grants_writes);
  for (const std::vector<Finding>& more :
       {defective_, passed_over_, host_notes(devices_, needs_monitor)})
    findings.insert(findings.end(), more.begin(), more.end());
  return findings;
}

}  // namespace sluice::rdma
