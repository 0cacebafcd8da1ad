#pragma once

#include <functional>
#include <variant>

#include "tools/common/invocation.hpp"

namespace sluice::tools {

enum class ExitStatus { success = 0, failure = 1, bad_usage = 2 };

using Command = std::function<bool(Invocation&)>;

bool version(Invocation& invocation);

// Fills in the invocation and gives the command to run. After it has printed help or a usage error,
// it gives the status to exit with.
std::variant<Command, ExitStatus> parse_command_line(int argc, char** argv, Invocation& invocation);

}  // namespace sluice::tools
