#pragma once

#include "tools/common/invocation.hpp"

namespace sluice::tools {

// `report_file` is empty if no report is wanted.
bool conntest_listen(Invocation& invocation, const std::string& name, std::uint64_t max_size,
                     const std::string& report_file);
bool conntest_connect(Invocation& invocation, const std::string& name,
                      const std::string& report_file);
bool conntest_self(Invocation& invocation, std::uint64_t max_size, const std::string& report_file);

}  // namespace sluice::tools
