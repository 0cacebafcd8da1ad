#pragma once

#include "tools/common/invocation.hpp"

namespace sluice::tools {

bool bench_write(Invocation& invocation, const std::string& workload, const std::string& name);
bool bench_read(Invocation& invocation, const std::string& workload, const std::string& name);

}  // namespace sluice::tools
