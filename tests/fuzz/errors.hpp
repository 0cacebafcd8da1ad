#pragma once

#include <algorithm>
#include <sluice/error.hpp>

#include "tests/fuzz/target.hpp"

namespace sluice::fuzz {

// False if the call threw an Error, which must have one of these codes and be fit for a terminal.
template <class Call>
bool accepts(std::initializer_list<ErrorCode> refusals, Call call) {
  try {
    call();
    return true;
  } catch (const Error& error) {
    const std::string_view text = error.what();
    if (std::count(refusals.begin(), refusals.end(), error.code()) == 0) throw;
    expect(!text.empty() && printable(text) == text, "an error's text is printable");
    return false;
  }
}

}  // namespace sluice::fuzz
