// Sluice's log, for adapters whose messages belong beside the library's.
#pragma once

#include <sluice/export.hpp>
#include <string_view>

namespace sluice {

// Each writes one line to stderr, escaped. A closed or broken stderr loses the line, and nothing
// else. The library's own labels look like "sluice writer 'run/heat'".
SLUICE_API void log_warning(std::string_view label, std::string_view text);
SLUICE_API void log_error(std::string_view label, std::string_view text);

}  // namespace sluice
