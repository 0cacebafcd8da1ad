#include "tools/conntest/site_report.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <fstream>

#include "base/system_error.hpp"
#include "tools/common/json.hpp"
#include "tools/common/versions.hpp"
#include "tools/probe/probe.hpp"

namespace sluice::tools::conntest {

namespace {

Json kernel_json() {
  utsname system{};
  base::checked(uname(&system), "uname");
  return fmt::format("{} {} {}", system.sysname, system.release, system.machine);
}

Json strides_json(const Outcome& outcome) {
  Json rows = Json::array();
  for (const StrideTime& stride : outcome.strides)
    rows.push_back({{"runs", stride.runs},
                    {"bytes_a_run", stride.bytes_a_run},
                    {"latency_us", stride.seconds * 1e6}});
  return rows;
}

Json bare_loop_json(const Outcome& outcome) {
  const BareTime& bare = outcome.bare;
  if (!bare.failure.empty()) return {{"failure", bare.failure}};
  const double gigabytes = static_cast<double>(bare.bytes) / 1e9;
  Json json{{"plane", bare.plane},
            {"route", bare.route},
            {"bytes", bare.bytes},
            {"gb_per_s", gigabytes / bare.seconds},
            {"stream_gb_per_s", nullptr}};
  for (const ReadTime& time : outcome.read_times)
    if (time.plane == bare.plane && time.bytes == bare.bytes)
      json["stream_gb_per_s"] = gigabytes / time.seconds;
  return json;
}

}  // namespace

SiteReport::SiteReport(const Options& options, std::string path) : path_(std::move(path)) {
  if (!path_.empty()) host_ = probing::probe_host(options, Seconds(30));
}

void SiteReport::begin(const ProcessGroup& group) {
  if (path_.empty()) return;
  probe_ = probing::summary_as_json(group, host_);
  const int error = group.is_root() && !std::ofstream(path_, std::ios::app) ? errno : 0;
  if (const int roots = broadcast(group, error); roots != 0)
    throw base::SystemError("cannot write the report to " + path_, roots);
}

void SiteReport::write(const Report& report, const Outcome& roots) const {
  if (path_.empty()) return;
  Json json{{"versions", versions_json()},
            {"kernel", kernel_json()},
            {"probe", Json::parse(probe_)},
            {"test", Json::parse(json_text_of(report))}};
  if (report.side == Side::reader) {
    json["writer_probe"] = roots.writer_probe.empty() ? Json() : Json::parse(roots.writer_probe);
    json["strides"] = strides_json(roots);
    json["bare_loop"] = bare_loop_json(roots);
    json["idle_cores"] = {{"reader", roots.idle_reader_cores}, {"writer", roots.idle_writer_cores}};
  }
  if (!(std::ofstream(path_) << json.dump(2, ' ', true, Json::error_handler_t::replace)
                             << std::endl))
    throw base::SystemError("cannot write the report to " + path_, errno);
}

}  // namespace sluice::tools::conntest
