#include "dataplane/rdma/discovery/ranking.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace sluice::rdma {
namespace {

// Lower is likelier to reach another host.
int reach_of(const std::string& address) {
  if (address.starts_with("127.") || address == "::1") return address == "::1" ? 5 : 4;
  if (address.empty()) return 3;
  if (address.starts_with("fe80:")) return 2;
  return address.find(':') != std::string::npos ? 1 : 0;
}

// On hardware the link counts for more than the address, or a management port could win.
auto merit_of(const Candidate& candidate) {
  const int reach = reach_of(candidate.address);
  return std::tuple(!candidate.hardware, candidate.provider.rank(), candidate.hardware ? 0 : reach,
                    -static_cast<std::int64_t>(candidate.bits_per_second), !candidate.is_infiniband,
                    reach, candidate.is_spare);
}

auto place_of(const Candidate& candidate) {
  return std::pair(merit_of(candidate), candidate.distance.value_or(0));
}

void sort_by_place(std::vector<Candidate>& candidates) {
  std::stable_sort(candidates.begin(), candidates.end(), [](const auto& one, const auto& other) {
    return place_of(one) < place_of(other);
  });
}

std::size_t count_equals(std::span<const Candidate> candidates, const Candidate& to) {
  return 1 + std::ranges::count_if(candidates, [&](auto& each) { return are_equals(each, to); });
}

// The ranks that are near one of `groups` of NICs may be consecutive, or dealt to the groups in
// turn, as Slurm does. Either way, this brings them to each of the group's `places`.
std::size_t turn_of(std::size_t host_rank, std::size_t groups, std::size_t places) {
  if (groups == 0 || places == 0 || std::gcd(groups, places) == 1) return host_rank;
  return host_rank + host_rank / std::lcm(groups, places);
}

}  // namespace

void rank_candidates(std::vector<Candidate>& candidates, const Config& config) {
  sort_by_place(candidates);
  base::Strings seen;
  for (Candidate& candidate : candidates) {
    candidate.is_spare = base::contains(seen, candidate.subject());
    base::add_once(seen, candidate.subject());
  }
  sort_by_place(candidates);

  for (auto alike = candidates.begin(); alike != candidates.end() && alike->hardware;) {
    const auto end = std::find_if(alike, candidates.end(), [&](const Candidate& next) {
      return place_of(next) != place_of(*alike);
    });
    const std::size_t devices = count_equals(candidates, *alike);
    const std::size_t nearest = end - alike;
    const std::size_t share = share_of(devices, config);
    const std::size_t turn = turn_of(config.host_rank, devices / nearest, nearest / share);
    std::rotate(alike, alike + turn * share % nearest, end);
    alike = end;
  }
}

bool are_equals(const Candidate& one, const Candidate& other) {
  return one.device != other.device && one.provider == other.provider &&
         merit_of(one) == merit_of(other) && !one.is_spare;
}

std::size_t share_of(std::size_t devices, const Config& config) {
  return config.host_ranks == 0 ? 1 : (devices + config.host_ranks - 1) / config.host_ranks;
}

std::size_t count_rails(std::span<const Candidate> ranked, const Config& config) {
  return ranked.empty() ? 0 : share_of(count_equals(ranked, ranked.front()), config);
}

}  // namespace sluice::rdma
