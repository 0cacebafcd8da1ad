// System errors as the ABI's failures, whose status decides what the host does next.
#pragma once

#include <sluice/plugin_types.hpp>

#include "base/system_error.hpp"

namespace sluice::dataplane {

using plugin::Failure;

// A shortage is SLUICE_EXHAUSTED, and an error of the network SLUICE_PEER_LOST. The plugin adapter
// knows no SystemError, so a call into base/ needs this or current_failure.
Failure to_failure(const base::SystemError& error);

inline Failure system_failure(std::string_view call, int number = errno) {
  return to_failure(base::SystemError(call, number));
}

// The exception being handled.
Failure current_failure();

template <class Result>
Result checked(Result result, std::string_view call) {
  if (result < 0) throw system_failure(call);
  return result;
}

}  // namespace sluice::dataplane
