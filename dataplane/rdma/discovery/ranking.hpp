// Which candidates a rank prefers, and how many of a host's NICs are its share.
#pragma once

#include <span>

#include "dataplane/rdma/discovery/candidates.hpp"

namespace sluice::rdma {

// Best first. Among devices that are equally good the nearest come first, and each rank of a host
// starts at another of those that are equally near.
void rank_candidates(std::vector<Candidate>& candidates, const Config& config);

// Whether two candidates can be rails beside each other: other devices, and as good.
bool are_equals(const Candidate& one, const Candidate& other);

// How many of so many equal devices this rank should use.
std::size_t share_of(std::size_t devices, const Config& config);

// How many candidates at the front are this rank's rails.
std::size_t count_rails(std::span<const Candidate> ranked, const Config& config);

}  // namespace sluice::rdma
