// Quantities as people read them.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace sluice::tools {

// "512 B", "1.5 MiB"
std::string format_bytes(double bytes);
// "4.2 s", "3 min 07 s", "2 h 05 min"
std::string format_duration(double seconds);
// "1 rank", "2 ranks"
std::string counted(std::uint64_t count, std::string_view noun);
// "0-3,8"
std::string format_ranks(const std::set<int>& ranks);

}  // namespace sluice::tools
