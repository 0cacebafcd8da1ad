// How the library raises errors.
#pragma once

#include <fmt/core.h>

#include <sluice/error.hpp>

namespace sluice::control {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
  throw_error(code, format, fmt::make_format_args(arguments...));
}

std::string describe_errno(int number);

// Throws resource_exhausted, naming the resource and its limit, if that is what `number` means.
[[noreturn]] void fail_system(std::string_view action, int number,
                              ErrorCode otherwise = ErrorCode::internal);

// The exception in flight, whatever its type, as an Error.
Error current_error();

// "a, b, c", or "none".
template <class Range>
std::string listed(const Range& items, std::string_view separator = ", ") {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : separator).append(item);
  return text.empty() ? "none" : text;
}

}  // namespace sluice::control
