// Explanations for users: facts about the host, and what to try after a failure.
#pragma once

#include "dataplane/rdma/discovery/candidates.hpp"

namespace sluice::rdma {

constexpr const char* locked_memory_advice =
    "raise the limit with ulimit -l unlimited (under Slurm, also srun --propagate=MEMLOCK)";

// Empty if there is nothing to suggest.
std::string advice_for(const CallFailure& failure, const Candidate& candidate,
                       const Devices& devices);

// The failure, with the advice that needs no knowledge of a device.
Failure with_advice(const CallFailure& failure);

// A rejection if the candidate cannot work, for a reason that shows without opening it.
std::optional<Finding> visible_defect(const Candidate& candidate, const Devices& devices);

// A rejection for each active verbs device that libfabric offers nothing on.
std::vector<Finding> unoffered_devices(const std::vector<Candidate>& offered,
                                       const Devices& devices);

// The variables in force that narrow libfabric's choice, as NAME=value.
base::Strings narrowing_variables();

// libfabric's version, the verbs ports, the locked-memory limit, the cache's monitor and the
// narrowing variables.
std::vector<Finding> host_notes(const Devices& devices, bool needs_monitor);

}  // namespace sluice::rdma
