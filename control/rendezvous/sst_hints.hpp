// What to tell someone who has switched only one end of a stream from ADIOS2's SST. Each is empty
// if there is no sign of that.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "base/text.hpp"

namespace sluice::control {

// For a reader that finds no writer at `contact_file`. SST adds ".sst" even to a name that has it.
inline std::string sst_writer_hint(const std::filesystem::path& contact_file) {
  constexpr std::string_view signature = "#ADIOS2-SST";
  const std::string name = contact_file.native().substr(0, contact_file.native().rfind('.'));
  for (const char* suffix : {".sst", ".sst.sst"}) {
    const std::string file = name + suffix;
    std::string head(signature.size(), '\0');
    if (std::error_code missing; std::filesystem::is_regular_file(file, missing))
      std::ifstream(file).read(head.data(), std::ssize(head));
    if (head == signature)
      return ". But " + file +
             " is the contact file of an ADIOS2 SST writer, which Sluice cannot read: start that "
             "program with `sluice run`";
  }
  return {};
}

// For a writer that no reader joins. An SST reader leaves no trace, but is likely where this
// program asked for SST itself.
inline std::string sst_reader_hint() {
  return environment("SLUICE_REPLACE_SST").empty()
             ? ""
             : " (an ADIOS2 reader sees it only if it is started with `sluice run` too)";
}

}  // namespace sluice::control
