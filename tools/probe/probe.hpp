#pragma once

#include "tools/common/invocation.hpp"
#include "tools/probe/host_report.hpp"

namespace sluice::tools {

namespace probing {
// Collective. What `sluice probe --json` prints.
std::string summary_as_json(const ProcessGroup& processes, const HostReport& mine);
}  // namespace probing

bool probe(Invocation& invocation, Seconds time_limit);

}  // namespace sluice::tools
