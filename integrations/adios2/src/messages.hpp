#pragma once

#include <sluice/error.hpp>
#include <sluice/log.hpp>
#include <string>

#include "types.hpp"

namespace sluice::adios {

// For an exception.
inline std::string about(std::string_view stream, std::string_view text) {
  return printable("stream '" + std::string(stream) + "': " + std::string(text));
}

// For the log: the same as on the library's own lines.
inline std::string label_of(const core::Engine& engine) {
  const char* role = engine.OpenMode() == adios2::Mode::Read ? "reader" : "writer";
  return std::string("sluice ") + role + " '" + engine.m_Name + "'";
}

inline void warn(const core::Engine& engine, std::string_view text) {
  log_warning(label_of(engine), text);
}

}  // namespace sluice::adios
