#pragma once

#include "tools/common/invocation.hpp"

namespace sluice::tools {

bool check_plugin(Invocation& invocation, const std::string& file, Seconds time_limit);

}  // namespace sluice::tools
