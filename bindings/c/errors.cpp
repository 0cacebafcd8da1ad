#include "bindings/c/errors.hpp"

#include <optional>

namespace sluice::c {
namespace {

thread_local std::optional<Error> last;
// Made beforehand, since copying an exception takes no memory and describing one does.
const Error out_of_memory(ErrorCode::resource_exhausted, "sluice: out of memory");

}  // namespace

sluice_code report(std::string_view label) noexcept {
  try {
    last = current_error();
    if (!std::string_view(last->what()).starts_with(label))
      last = Error(last->code(), fmt::format("{}: {}", label, last->what()), last->timed_out());
  } catch (const std::exception&) {
    last = out_of_memory;
  }
  return last->code() == ErrorCode::internal ? SLUICE_ERROR_INTERNAL
                                             : static_cast<sluice_code>(last->code());
}

const Error& last_error() { return last.value(); }

}  // namespace sluice::c

const char* sluice_error_message() { return sluice::c::last ? sluice::c::last->what() : ""; }

bool sluice_error_timed_out() { return sluice::c::last && sluice::c::last->timed_out(); }

const char* sluice_code_name(sluice_code code) {
  using sluice::ErrorCode;
  if (code == SLUICE_SUCCESS) return "success";
  return to_string(code == SLUICE_ERROR_INTERNAL ? ErrorCode::internal : ErrorCode(code)).data();
}
