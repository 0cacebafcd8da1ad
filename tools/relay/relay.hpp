#pragma once

#include "tools/common/invocation.hpp"

namespace sluice::tools {

// Port 0 is any that PortRange allows.
bool relay_stream(Invocation& invocation, const std::string& name, const std::string& address,
                  std::uint16_t port);

}  // namespace sluice::tools
