// sluice check-plugin
#include "tools/conformance/check_plugin.hpp"

#include <fmt/format.h>

#include "stream/options/settings.hpp"
#include "tools/common/child.hpp"
#include "tools/common/json.hpp"
#include "tools/common/units.hpp"
#include "tools/conformance/conformance.hpp"

namespace sluice::conformance {

NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::not_applicable, "not applicable"},
                                       {Verdict::passed, "passed"},
                                       {Verdict::not_run, "not run"},
                                       {Verdict::failed, "failed"}})

}  // namespace sluice::conformance

namespace sluice::tools {
namespace checking {

using conformance::Verdict;

struct CheckRow {
  std::string name;
  std::string promise;
  Verdict verdict = Verdict::not_run;
  std::string detail;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckRow, name, promise, verdict, detail)

namespace {

// Each check has a process of its own, so that a crash fails only that one.
class Suite {
 public:
  Suite(const std::string& file, const Options& options, Seconds time_limit)
      : file_(file), settings_(stream::parse_settings(options)), time_limit_(time_limit) {}

  std::vector<CheckRow> run() {
    std::vector<CheckRow> rows{{"loads", "The file is a plugin for this version of the ABI."}};
    attempt(rows.back(), nullptr);
    stopped_ = rows.back().verdict == Verdict::failed;
    const Progress progress;
    for (const conformance::Check& check : conformance::checks()) {
      progress.show(fmt::format("{}/{} {}", rows.size(), conformance::checks().size(), check.name));
      rows.push_back({std::string(check.name), std::string(check.promise)});
      if (!stopped_) attempt(rows.back(), &check);
    }
    return rows;
  }

 private:
  void attempt(CheckRow& row, const conformance::Check* check) try {
    const auto work = [&](const Announce&) { return to_text(in_child(row, check)); };
    row = from_text<CheckRow>(run_in_child(time_limit_, work));
  } catch (const ChildFailure& failure) {
    row.verdict = Verdict::failed;
    row.detail = failure.what();
    // Waiting out the limit for each of the other checks could take an hour.
    stopped_ = failure.cause() == ChildFailure::Cause::hung;
  }

  CheckRow in_child(CheckRow row, const conformance::Check* check) const {
    const host::Plugin plugin = host::load_file(file_);
    row.verdict = Verdict::passed;
    if (check == nullptr) return row;
    // A check that gives up by itself can say what it waited for.
    const auto patience = std::chrono::duration_cast<std::chrono::milliseconds>(time_limit_ / 4);
    const conformance::CheckResult result =
        conformance::run(*check, {plugin, stream::plane_config(settings_, plugin.name), patience});
    row.verdict = result.verdict;
    row.detail = result.detail;
    return row;
  }

  const std::string& file_;
  stream::Settings settings_;
  Seconds time_limit_;
  bool stopped_ = false;
};

// Each check's worst verdict over the ranks.
std::vector<CheckRow> worst_of(const std::vector<std::vector<CheckRow>>& ranks) {
  std::vector<CheckRow> worst;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (rank == 0) worst = ranks.front();
    for (std::size_t i = 0; i < worst.size(); ++i) {
      const CheckRow& row = ranks[rank].at(i);
      if (row.verdict <= worst[i].verdict) continue;
      worst[i] = row;
      worst[i].detail = fmt::format("on rank {}: {}", rank, row.detail);
    }
  }
  return worst;
}

std::size_t count(const std::vector<CheckRow>& rows, Verdict verdict) {
  return std::ranges::count(rows, verdict, &CheckRow::verdict);
}

void print_rows(const std::vector<CheckRow>& rows) {
  Table table{"CHECK", "RESULT", ""};
  for (const CheckRow& row : rows) {
    if (row.verdict == Verdict::passed) table.add({row.name, {"passed", Style::good}, ""});
    if (row.verdict == Verdict::not_applicable)
      table.add({row.name, {"not applicable", Style::faint}, row.detail});
    if (row.verdict == Verdict::failed) {
      table.add({row.name, {"FAILED", Style::bad}, row.detail});
      table.add({"", "", {"the promise: " + row.promise, Style::faint}});
    }
  }
  const std::size_t failed = count(rows, Verdict::failed);
  const std::size_t not_run = count(rows, Verdict::not_run);
  const std::string summary = fmt::format("The plugin {}: {} passed, {} failed{}.",
                                          failed == 0 ? "conforms" : "does not conform",
                                          counted(count(rows, Verdict::passed), "check"), failed,
                                          not_run == 0 ? "" : fmt::format(", {} not run", not_run));
  print(table.render() + '\n' + line({summary, failed == 0 ? Style::good : Style::bad}));
}

}  // namespace
}  // namespace checking

bool check_plugin(Invocation& invocation, const std::string& file, Seconds time_limit) {
  const std::vector<checking::CheckRow> mine =
      checking::Suite(file, invocation.options, time_limit).run();
  const ProcessGroup& group = invocation.launch.join("check-plugin " + file);
  const std::vector<checking::CheckRow> rows = checking::worst_of(gather(group, mine));
  const bool ok = checking::count(rows, checking::Verdict::failed) == 0;
  if (group.is_root() && invocation.json)
    print_json({{"ok", ok}, {"file", file}, {"checks", rows}});
  if (group.is_root() && !invocation.json) checking::print_rows(rows);
  return broadcast(group, ok);
}

}  // namespace sluice::tools
