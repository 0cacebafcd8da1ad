#pragma once

#include <chrono>
#include <sluice/options.hpp>

#include "tools/common/process_group.hpp"

namespace sluice::tools {

using Seconds = std::chrono::duration<double>;

// What every subcommand is given. Each returns whether it succeeded, or throws.
struct Invocation {
  Options options;
  bool json = false;
  Launch launch;
};

}  // namespace sluice::tools
