// The limits that the kernel sets on this process.
#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <optional>
#include <string>

namespace sluice::inline base {

// Of an RLIMIT_ resource. Empty if it is unlimited.
std::optional<std::uint64_t> soft_limit(int resource);

// The sysctl that bounds the ports that the kernel chooses from, with its value.
std::string ephemeral_ports();

}  // namespace sluice::inline base
