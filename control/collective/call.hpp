#pragma once

#include <array>
#include <cstdint>

namespace sluice::control {

// What a rank believes that the job is doing. Ranks that disagree get an error, not a hang.
struct Call {
  enum Kind : std::uint32_t { open, begin_step, end_step, close, seek };
  Kind kind = open;
  std::uint32_t steps_begun = 0;  // may wrap

  bool operator==(const Call&) const = default;
};

inline const char* name_of(Call call) {
  static constexpr std::array names{"the constructor", "begin_step", "end_step", "close", "seek"};
  return call.kind < names.size() ? names.at(call.kind) : "an unknown call";
}

}  // namespace sluice::control
