// What is installed, and where.
#pragma once

#include <sluice/export.hpp>
#include <string>
#include <vector>

namespace sluice {

struct Versions {
  std::string library;
  int plugin_abi;
  int wire_protocol;
  int contact_format;
};

SLUICE_API const Versions& versions();

// The folders searched for planes, in order: SLUICE_PLUGIN_PATH, then sluice/ beside the library.
SLUICE_API std::vector<std::string> plugin_path();

}  // namespace sluice
