// Some fabrics let only processes with the same key talk, and by default give each job its own.
// A writer publishes its key as text, and a reader from another job takes it on, or says why not.
#pragma once

#include "dataplane/rdma/discovery/candidates.hpp"

namespace sluice::rdma {

// Empty where the provider needs none.
std::string offer_job_key(const Candidate& candidate, const plugin::Secret& secret);

// Throws, naming the launcher flag or variable to set, if this process cannot use the writer's key.
void require_job_key(const Candidate& candidate, const std::string& key,
                     const plugin::Secret& secret);

// The candidate's description, with the key in the form that its provider takes.
Owned<fi_info> with_job_key(const Candidate& candidate, const std::string& key);

}  // namespace sluice::rdma
