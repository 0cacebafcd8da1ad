#pragma once

#include <sluice/export.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sluice {

// The numbers travel between processes, and never change.
enum class ErrorCode {
  internal = 0,
  // Mistakes in a call. The stream stays usable.
  invalid_argument = 1,
  invalid_state = 2,  // a call out of order
  not_found = 3,      // no such variable, block or attribute
  type_mismatch = 4,
  out_of_bounds = 5,  // a box outside the shape
  not_covered = 6,    // a box that the blocks do not cover
  size_mismatch = 7,  // a buffer of the wrong size
  limit_exceeded = 8,
  // Failures to open.
  invalid_option = 9,
  contact_file = 10,  // it cannot be written, found or understood
  name_in_use = 11,
  unreachable = 12,  // the writer's control link does not answer
  authentication = 13,
  incompatible = 14,  // the peer speaks another protocol version
  // Failures of a running stream.
  no_route = 15,  // no data plane works between two ranks
  timeout = 16,
  peer_lost = 17,
  protocol = 18,  // the peer sent nonsense
  resource_exhausted = 19,
  cohort = 20,  // a collective failed, or the ranks made different calls
  interrupted = 21,
  gpu = 22,        // a call of the GPU's driver failed
  recording = 23,  // a recording or a spill is damaged, incomplete, or cannot be written
};

// The enumerator's name.
SLUICE_API std::string_view to_string(ErrorCode code) noexcept;

// The text names the stream, the peer, the cause and what to try.
class SLUICE_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& text, bool timed_out = false);
  Error(const Error&) = default;
  Error& operator=(const Error&) = default;
  ~Error() override;

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  // Whether a wait ran out: the code `timeout`, or a reader that found no writer in time, whose
  // code says what stood in the way.
  [[nodiscard]] bool timed_out() const noexcept { return timed_out_; }

 private:
  ErrorCode code_;
  bool timed_out_;
};

// `text` with control characters and invalid UTF-8 escaped, as \x1b. Names come from other
// processes, so pass them through this on their way to a terminal. Errors and logs already are.
SLUICE_API std::string printable(std::string_view text);

}  // namespace sluice
