#pragma once

#include <sluice/observer.hpp>

#include "tools/common/json.hpp"

namespace sluice {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobInfo, program, host, pid, ranks)
}  // namespace sluice

namespace sluice::tools {

// With the variables and attributes.
Json status_json(const std::string& name, const StreamStatus& status);

// A number, a string, a complex number as two numbers, a record as hex, or a list of them.
Json value_json(const Attribute& attribute);

}  // namespace sluice::tools
