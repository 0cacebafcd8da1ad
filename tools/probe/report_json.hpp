// How the reports travel between processes.
#pragma once

#include "tools/common/json.hpp"
#include "tools/probe/host_report.hpp"

namespace sluice::plugin {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, verdict, subject, detail, advice, options)
}  // namespace sluice::plugin

namespace sluice::tools::probing {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlaneReport, name, file, allowed, usable, fatal, detail, advice,
                                   findings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostReport, host, planes, locked_memory_limit, environment)
}  // namespace sluice::tools::probing
