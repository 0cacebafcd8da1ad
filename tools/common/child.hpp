// Runs a plugin's code where a crash or a hang harms nobody.
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sluice::tools {

// The work threw, or its process crashed, exited or ran out of time.
class ChildFailure : public std::runtime_error {
 public:
  enum class Cause { threw, threw_invalid_option, died, hung };

  ChildFailure(Cause cause, const std::string& text) : runtime_error(text), cause_(cause) {}
  [[nodiscard]] Cause cause() const noexcept { return cause_; }
  [[nodiscard]] bool was_orderly() const { return cause_ != Cause::died && cause_ != Cause::hung; }

 private:
  Cause cause_;
};

// Names the call that the work is about to make, for the report of a failure.
using Announce = std::function<void(std::string_view call)>;

// Gives what `work` returns in a forked process. Call it before any thread or MPI has started.
std::string run_in_child(std::chrono::duration<double> time_limit,
                         const std::function<std::string(const Announce&)>& work);

}  // namespace sluice::tools
