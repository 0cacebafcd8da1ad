#pragma once

#include <cstdio>
#include <sluice/error.hpp>
#include <string>

namespace sluice::adios {

inline std::string about(std::string_view stream, std::string_view text) {
  return printable("stream '" + std::string(stream) + "': " + std::string(text));
}

inline void warn(std::string_view stream, std::string_view text) {
  std::fprintf(stderr, "sluice: warning: %s\n", about(stream, text).c_str());
}

}  // namespace sluice::adios
