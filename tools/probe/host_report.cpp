#include "tools/probe/host_report.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <sluice/installation.hpp>

#include "base/limits.hpp"
#include "base/network.hpp"
#include "plugin_api/host/plane.hpp"
#include "stream/options/option_text.hpp"
#include "stream/options/settings.hpp"
#include "tools/probe/report_json.hpp"
#include "tools/probe/trial.hpp"

namespace sluice::tools::probing {
namespace {

using plugin::Finding;
using Findings = std::vector<Finding>;

host::SearchPath search_path() {
  const std::vector<std::string> folders = plugin_path();
  return {folders.begin(), folders.end()};
}

class PlaneProbe {
 public:
  PlaneProbe(const std::string& name, const stream::Settings& settings,
             std::chrono::duration<double> time_limit)
      : configs_(stream::plane_configs(settings, name)), time_limit_(time_limit) {
    report_.name = name;
    for (plugin::Config& config : configs_) config.host_ranks = 1;  // To show every rail.
    report_.allowed = std::ranges::count(settings.transports, name) != 0;
  }

  PlaneReport run() && {
    if (load()) {
      choose_config();
      survey();
      for (Finding& finding : report_.findings)
        if (finding.verdict == SLUICE_FINDING_CANDIDATE) try_candidate(finding);
      try_as_a_stream_would();
    }
    return std::move(report_);
  }

 private:
  template <class Work>
  auto with_plugin(Work work) const {
    using Result = std::invoke_result_t<Work, const host::Plugin&, const Announce&>;
    progress_.show("probing " + report_.name);
    return from_text<Result>(run_in_child(time_limit_, [&](const Announce& announce) {
      announce("load");
      return to_text(work(host::load_plane(report_.name, search_path()), announce));
    }));
  }

  [[nodiscard]] Findings trial(const plugin::OptionList& more_options) const {
    plugin::Config config = config_;
    config.options.insert(config.options.end(), more_options.begin(), more_options.end());
    return with_plugin([&](const host::Plugin& plugin, const Announce& announce) {
      return try_plane(plugin, config, announce);
    });
  }

  bool load() try {
    report_.file = with_plugin(
        [](const host::Plugin& plugin, const Announce&) { return plugin.file.string(); });
    return true;
  } catch (const ChildFailure& failure) {
    report_.advice =
        "install the plane and the libraries that it needs, or add its folder to "
        "SLUICE_PLUGIN_PATH";
    give_up(failure);
    return false;
  }

  // As a stream does, it passes over the environment's hints where the plane cannot follow them.
  void choose_config() {
    for (const plugin::Config& config : configs_) try {
        config_ = config;
        if (&config != &configs_.back()) std::ignore = trial({});
        return;
      } catch (const ChildFailure& failure) {
        if (!failure.was_orderly()) return;
      }
  }

  void survey() try {
    report_.findings = with_plugin([&](const host::Plugin& plugin, const Announce& announce) {
      announce("survey");
      return host::survey(plugin, config_);
    });
  } catch (const ChildFailure& failure) {
    report_.findings = {{SLUICE_FINDING_REJECTED, "every candidate", failure.what()}};
  }

  void try_candidate(Finding& candidate) const try {
    std::ignore = trial(candidate.options);
  } catch (const ChildFailure& failure) {
    candidate.verdict = SLUICE_FINDING_REJECTED;
    candidate.detail = failure.what();
    if (!failure.was_orderly())
      candidate.advice = "steer round it with DataInterface or FabricProvider";
  }

  void try_as_a_stream_would() try {
    std::vector<std::string> chosen;
    for (Finding& finding : trial({})) {
      if (finding.verdict == SLUICE_FINDING_CHOSEN) chosen.push_back(finding.subject);
      merge(std::move(finding));
    }
    chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
    report_.usable = true;
    report_.detail = chosen.empty() ? "works" : base::join(chosen);
  } catch (const ChildFailure& failure) {
    give_up(failure);
  }

  void give_up(const ChildFailure& failure) {
    report_.detail = failure.what();
    report_.fatal = failure.cause() != ChildFailure::Cause::threw;
    if (!failure.was_orderly())
      report_.advice = "a stream would do the same, so leave the plane out of DataTransport";
  }

  // A surveyed candidate keeps the verdict of its own trial, unless the plane chose it.
  void merge(Finding finding) {
    const auto surveyed_end = report_.findings.end() - described_;
    const auto known = std::ranges::find(report_.findings.begin(), surveyed_end, finding.subject,
                                         &Finding::subject);
    if (known == surveyed_end) {
      report_.findings.push_back(std::move(finding));
      ++described_;
    } else if (finding.verdict == SLUICE_FINDING_CHOSEN) {
      finding.options = known->options;
      *known = std::move(finding);
    }
  }

  std::vector<plugin::Config> configs_;
  plugin::Config config_;
  std::chrono::duration<double> time_limit_;
  Progress progress_;
  PlaneReport report_;
  std::ptrdiff_t described_ = 0;  // findings that follow the survey's
};

// The value of Contact holds a stream's secret.
std::string without_contact(std::string_view options) {
  base::Strings entries;
  for (const auto& [key, value] : stream::split_options(options, stream::known_options()))
    entries.push_back(key + '=' + (base::lower_case(base::trimmed(key)) == "contact" ? "" : value));
  return base::join(entries, " ");
}

// Whoever has a job's key can reach it on the fabric.
bool holds_a_key(const std::string& variable) {
  return variable.find("UUID") != std::string::npos || variable.ends_with("KEY");
}

std::map<std::string, std::string> narrowing_environment() {
  const auto prefixes = {"SLUICE_OPTIONS=", "SLUICE_PLUGIN_PATH=", "FABRIC_",  "FI_",
                         "SLINGSHOT_",      "PSM3_NIC=",           "HFI_UNIT="};
  std::map<std::string, std::string> found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    if (std::ranges::any_of(prefixes, [&](const char* prefix) { return text.starts_with(prefix); }))
      found[name] = holds_a_key(name) ? "(set)" : text.substr(equals + 1);
  }
  if (const auto options = found.find("SLUICE_OPTIONS"); options != found.end())
    options->second = without_contact(options->second);
  return found;
}

}  // namespace

HostReport probe_host(const Options& options, std::chrono::duration<double> time_limit) {
  const std::vector<std::string> installed = host::installed_planes(search_path());
  const stream::Settings settings = stream::parse_settings(options, installed);
  std::vector<std::string> names = settings.transports;
  for (const std::string& name : installed)
    if (std::ranges::count(names, name) == 0) names.push_back(name);

  HostReport report{
      base::host_name(), {}, base::soft_limit(RLIMIT_MEMLOCK), narrowing_environment()};
  for (const std::string& name : names)
    report.planes.push_back(PlaneProbe(name, settings, time_limit).run());
  return report;
}

}  // namespace sluice::tools::probing
