// A cohort without MPI. Its ranks may be threads or processes, and one can be killed alone.
#pragma once

#include <sluice/cohort.hpp>
#include <vector>

namespace sluice::test {

// `links` are connected stream sockets, which stay the caller's: on rank 0 one to each other rank,
// and elsewhere one to rank 0. The cohort throws if Sluice breaks the contract in cohort.hpp.
std::shared_ptr<Cohort> socket_cohort(int rank, int size, std::vector<int> links);

}  // namespace sluice::test
