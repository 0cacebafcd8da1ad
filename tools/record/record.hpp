#pragma once

#include "tools/common/invocation.hpp"

namespace sluice::tools {

bool record_stream(Invocation& invocation, const std::string& name, const std::string& folder);
bool replay_stream(Invocation& invocation, const std::string& folder, const std::string& name);

}  // namespace sluice::tools
