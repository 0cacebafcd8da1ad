// How the library raises errors.
#pragma once

#include <fmt/core.h>

#include <sluice/error.hpp>

#include "base/text.hpp"

namespace sluice::inline runtime {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
  throw_error(code, format, fmt::make_format_args(arguments...));
}

// Throws resource_exhausted, naming the resource and its limit, if that is what `number` means.
[[noreturn]] void fail_system(std::string_view action, int number,
                              ErrorCode otherwise = ErrorCode::internal);

// The exception in flight, whatever its type, as an Error.
Error current_error();

}  // namespace sluice::inline runtime
