// Where exceptions become codes.
#pragma once

#include <sluice/sluice.h>

#include <string_view>

#include "runtime/failure.hpp"

namespace sluice::c {

// Keeps the exception in flight as this thread's last error, with the stream's label in front if
// the library has not put it there.
sluice_code report(std::string_view label = {}) noexcept;

// The error that `report` last kept on this thread.
const Error& last_error();

template <class T>
T& required(T* pointer, const char* what) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, "`{}` is null", what);
  return *pointer;
}

inline std::string_view required_text(const char* text, const char* what) {
  return &required(text, what);
}

// Runs `body` as one call on a writer or a reader.
template <class Handle, class Body>
sluice_code call(Handle* handle, Body body) try {
  if (handle == nullptr) fail(ErrorCode::invalid_state, "sluice: the stream is not open");
  body();
  return SLUICE_SUCCESS;
} catch (const std::exception&) {
  return report(handle != nullptr ? handle->label : std::string_view());
}

}  // namespace sluice::c
