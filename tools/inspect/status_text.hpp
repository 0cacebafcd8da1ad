// What ls and watch have in common.
#pragma once

#include <sluice/observer.hpp>

#include "tools/common/terminal.hpp"

namespace sluice::tools {

// Takes the contact file's own name too, since that is what a shell completes.
std::string stream_name(const std::string& given);

// "heat on node3 (pid 812, 64 ranks)"
std::string describe(const JobInfo& job);

// The stream's name, writer, state and queue. The caller may add rows.
Table overview(const std::string& name, const StreamStatus& status);

std::string reader_table(const StreamStatus& status);

}  // namespace sluice::tools
