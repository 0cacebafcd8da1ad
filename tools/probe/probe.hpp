#pragma once

#include "tools/common/invocation.hpp"

namespace sluice::tools {

bool probe(Invocation& invocation, Seconds time_limit);

}  // namespace sluice::tools
