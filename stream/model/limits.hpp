#pragma once

#include <sluice/types.hpp>

#include "base/bytes.hpp"
#include "runtime/failure.hpp"

namespace sluice::stream {

// docs/api.md lists these.
namespace limits {
constexpr std::uint64_t name_bytes = 4096;
constexpr std::uint64_t tag_bytes = MiB;
constexpr std::uint64_t dimensions = 64;
constexpr std::uint64_t variables = 1'000'000;
constexpr std::uint64_t attributes = 1'000'000;
constexpr std::uint64_t blocks = 4'000'000;
constexpr std::uint64_t rank_metadata_bytes = 256 * MiB;
constexpr std::uint64_t variable_metadata_bytes = 1000 * MiB;
constexpr std::uint64_t step_value_bytes = 512 * MiB;
}  // namespace limits

inline void require_within(std::uint64_t amount, std::uint64_t limit, const char* what) {
  if (amount > limit)
    fail(ErrorCode::limit_exceeded, "{} would be {}, and the limit is {}", what, amount, limit);
}

}  // namespace sluice::stream
