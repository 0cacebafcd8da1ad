// What works on this host, as one process sees it.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <sluice/options.hpp>
#include <sluice/plugin_types.hpp>

namespace sluice::tools::probing {

struct PlaneReport {
  std::string name;
  std::string file;     // empty if none loads
  bool allowed = true;  // by DataTransport
  bool usable = false;
  // A stream would not go on to the next plane: this one refuses an option, crashes or hangs.
  bool fatal = false;
  std::string detail;  // what it chose, or why it is unusable
  std::string advice;
  // A finding's verdict is CANDIDATE only if it worked, and another was chosen.
  std::vector<plugin::Finding> findings;
};

struct HostReport {
  std::string host;
  std::vector<PlaneReport> planes;  // those of DataTransport in order, then the others
  std::optional<std::uint64_t> locked_memory_limit;
  std::map<std::string, std::string> environment;
};

// Forks, and runs no plugin's code in this process.
HostReport probe_host(const Options& options, std::chrono::duration<double> time_limit);

}  // namespace sluice::tools::probing
