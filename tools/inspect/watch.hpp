#pragma once

#include <optional>

#include "tools/common/invocation.hpp"

namespace sluice::tools {

bool watch(Invocation& invocation, const std::string& name, Seconds interval,
           std::optional<int> samples);

}  // namespace sluice::tools
