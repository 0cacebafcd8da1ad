#pragma once

#include <cerrno>
#include <system_error>

#include "base/descriptor.hpp"

namespace sluice::test {

using base::Descriptor;

// Passes on a system call's result, unless it is a failure.
template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

}  // namespace sluice::test
