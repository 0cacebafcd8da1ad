#include "dataplane/rdma/fabric/domain.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "base/random.hpp"
#include "dataplane/rdma/discovery/job_key.hpp"
#include "dataplane/rdma/fabric/exact_access.hpp"

namespace sluice::rdma {
namespace {

// opx and gni answer with FI_MR_BASIC or FI_MR_SCALABLE, whose names libfabric 2 deprecates.
int memory_mode_of(const fi_info& info) {
  constexpr int basic = 1;
  const int mode = info.domain_attr->mr_mode;
  return (mode & basic) != 0 ? mode | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY : mode;
}

// Where what a provider grants is not what suits it best.
Owned<fi_info> adapted(Owned<fi_info> info, const Candidate& candidate) {
  info->tx_attr->size =
      std::min(info->tx_attr->size, candidate.has(Quirk::overruns_deep_queue) ? 16 : deepest_queue);
  // Not a hint: a build of opx that has only FI_AV_MAP would grant it, and then refuse the vector.
  if (info->domain_attr->av_type == FI_AV_UNSPEC) info->domain_attr->av_type = FI_AV_TABLE;
  if (candidate.has(Quirk::needs_completion_flag)) info->tx_attr->op_flags |= FI_COMPLETION;
  if (candidate.has(Quirk::delegates_local_peers))
    info->caps = (info->caps & ~FI_LOCAL_COMM) | FI_REMOTE_COMM;
  if (candidate.has(Quirk::reuses_provider_keys)) {
    info->domain_attr->mr_mode &= ~FI_MR_PROV_KEY;
    info->domain_attr->mr_key_size = sizeof(std::uint32_t);
  }
  if (candidate.has(Quirk::allots_message_buffers))
    for (std::uint64_t* caps : {&info->caps, &info->tx_attr->caps, &info->rx_attr->caps})
      *caps &= ~(FI_MSG | FI_TAGGED | FI_SEND | FI_RECV);
  return info;
}

struct SharedDomains {
  // A forked child has its parent's entries, and must not use them.
  using Key = std::tuple<pid_t, std::string, std::string, std::uint32_t, std::string>;

  std::mutex mutex;
  std::map<Key, std::weak_ptr<Domain>> open;
  std::vector<std::shared_ptr<Domain>> kept_until_exit;
};

}  // namespace

// Software providers have domains to spare, and tie the progress of a domain's endpoints together.
std::shared_ptr<Domain> Domain::open(const Candidate& candidate, const std::string& job_key,
                                     base::PortRange ports) {
  if (!candidate.hardware) return std::make_shared<Domain>(candidate, job_key, ports);
  static SharedDomains& shared = *new SharedDomains;  // A thread may use one during the exit.
  const std::lock_guard lock(shared.mutex);
  std::erase_if(shared.open, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Domain>& known = shared.open[{getpid(), candidate.id(), candidate.fabric,
                                              candidate.info->fabric_attr->prov_version, job_key}];
  if (std::shared_ptr<Domain> domain = known.lock()) return domain;
  auto domain = std::make_shared<Domain>(candidate, job_key, ports);
  known = domain;
  if (candidate.has(Quirk::hooks_allocator)) shared.kept_until_exit.push_back(domain);
  return domain;
}

Domain::Domain(const Candidate& candidate, const std::string& job_key, base::PortRange ports)
    : candidate_(candidate),
      info_(adapted(with_job_key(candidate, job_key), candidate)),
      ports_(ports),
      memory_mode_(memory_mode_of(*info_)),
      key_stride_(base::random_value<std::uint64_t>() | 1),
      last_key_(base::random_value<std::uint64_t>()),
      close_together_(candidate.has(Quirk::crashes_on_closed_peer) ? CloseTogether::shared()
                                                                   : nullptr) {
  const ProviderStart start;
  if (candidate.has(Quirk::cache_grants_writes)) leave_new_domains_uncached();
  fabric_ = create<fid_fabric>(
      "fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
  domain_ = create<fid_domain>(
      "fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
}

Domain::~Domain() {
  if (close_together_) close_together_->take(domain_, fabric_);
}

// A key keeps strangers out, and a stale one must not name a region of this run or of the next at
// the same address. Short ones go through all their values in a random order before one recurs.
std::uint64_t Domain::next_key() {
  constexpr std::uint64_t lowest = 100;  // cxi's first keys are scarce.
  const std::size_t longest = candidate_.provider.uses_sockets() ? 8 : 7;
  const std::size_t size = std::clamp<std::size_t>(info_->domain_attr->mr_key_size, 1, longest);
  for (;;) {
    const std::uint64_t bits =
        size < 4 ? last_key_ += key_stride_ : base::random_value<std::uint64_t>();
    const std::uint64_t key = bits & UINT64_MAX >> 8 * (8 - size);
    if (key >= lowest && key != FI_KEY_NOTAVAIL) return key;
  }
}

}  // namespace sluice::rdma
