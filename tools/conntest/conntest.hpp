#pragma once

#include "tools/common/invocation.hpp"

namespace sluice::tools {

bool conntest_listen(Invocation& invocation, const std::string& name, std::uint64_t max_size);
bool conntest_connect(Invocation& invocation, const std::string& name);
bool conntest_self(Invocation& invocation, std::uint64_t max_size);

}  // namespace sluice::tools
