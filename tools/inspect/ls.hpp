#pragma once

#include "tools/common/invocation.hpp"

namespace sluice::tools {

bool ls(Invocation& invocation, const std::string& name, bool show_blocks);

}  // namespace sluice::tools
