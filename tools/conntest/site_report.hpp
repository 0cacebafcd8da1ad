#pragma once

// The file of --report: all that we need to hear from a site, and no secret.
#include <string>

#include "tools/common/invocation.hpp"
#include "tools/conntest/report.hpp"
#include "tools/probe/host_report.hpp"

namespace sluice::tools::conntest {

// With an empty path it does nothing.
class SiteReport {
 public:
  // It probes, which forks, and so comes before MPI starts.
  SiteReport(const Options& options, std::string path);

  // Collective. A file that cannot be written is refused now, before the test.
  void begin(const ProcessGroup& group);
  // What `sluice probe --json` would say of this job. Empty if no report is wanted.
  [[nodiscard]] const std::string& probe() const { return probe_; }
  // On the root.
  void write(const Report& report, const Outcome& roots) const;

 private:
  std::string path_;
  probing::HostReport host_;
  std::string probe_;
};

}  // namespace sluice::tools::conntest
