// The standard workloads: float64 arrays, which writers cut along their first dimension.
#pragma once

#include <chrono>
#include <sluice/options.hpp>
#include <sluice/types.hpp>

#include "tools/common/process_group.hpp"

namespace sluice::tools::bench {

enum class Access {
  slabs,       // readers cut the first dimension too
  pencils,     // readers cut the last dimension
  slice,       // readers take one index of the middle dimension
  in_place,    // slabs, of which each step sets and visits every element, with no copy
  one_by_one,  // slabs, with a wait for each variable
  particles,   // slabs of arrays whose many blocks change their lengths in each step
};

enum class Values {
  indices,
  smooth,  // a solver's field, which compresses
  noise,   // which does not
};

struct Workload {
  std::string_view name;
  Dims shape;
  int variables;
  int timed_steps;
  Access access;
  Values values = Values::indices;
  std::chrono::milliseconds analysis{};  // for which a reader sleeps after each step
};

std::vector<std::string> workload_names();
const Workload& find_workload(std::string_view name);

// One rank's timed steps.
struct Timing {
  double seconds = 0;
  double bytes = 0;
};

Timing write(const Workload& workload, const std::string& name, const Options& options,
             const ProcessGroup& group);
// Throws if a step or a value is not what the writer must have sent.
Timing read(const Workload& workload, const std::string& name, const Options& options,
            const ProcessGroup& group);

}  // namespace sluice::tools::bench
