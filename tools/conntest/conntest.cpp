// sluice conntest
#include "tools/conntest/conntest.hpp"

#include <atomic>
#include <filesystem>
#include <future>
#include <sluice/interrupt.hpp>

#include "base/system_error.hpp"
#include "stream/options/settings.hpp"
#include "tools/common/interruption.hpp"
#include "tools/common/json.hpp"
#include "tools/conntest/site_report.hpp"
#include "tools/inspect/status_json.hpp"

namespace sluice {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Route, writer_rank, plane, detail, passed_over, bytes_read_ahead)
}  // namespace sluice

namespace sluice::tools {
namespace conntest {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StageFailure, side, rank, stage, code, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReadTime, plane, bytes, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StrideTime, runs, bytes_a_run, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BareTime, failure, plane, route, bytes, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, failure, writer, routes, read_times, step_seconds,
                                   strides, writer_probe, bare, idle_reader_cores,
                                   idle_writer_cores)

namespace {

namespace fs = std::filesystem;

class ScratchFolder {
 public:
  explicit ScratchFolder(const fs::path& parent) : path_(parent / ".sluice-conntest-XXXXXX") {
    const std::string action = "cannot make a folder for the contact file in " + parent.string();
    if (mkdtemp(path_.data()) == nullptr) throw base::SystemError(action, errno);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code left_behind;
    fs::remove_all(path_, left_behind);
  }

  [[nodiscard]] std::string stream_name() const { return path_ + "/self"; }

 private:
  std::string path_;
};

// `outcomes` is every rank's on the root, and empty elsewhere.
bool conclude(const Invocation& invocation, const SiteReport& site, Side side,
              const std::vector<Outcome>& outcomes, int reader_ranks) {
  bool ok = false;
  if (!outcomes.empty()) {
    const Report report(side, outcomes, reader_ranks,
                        stream::parse_settings(invocation.options).transports);
    if (invocation.json)
      print(json_text_of(report) + '\n');
    else
      print_as_text(report);
    site.write(report, outcomes.front());
    ok = !report.failure;
  }
  return broadcast(invocation.launch.group(), ok);
}

// A side that fails stops the other, which would wait for it until its timeout.
std::vector<Outcome> test_between_threads(const Options& options, std::uint64_t max_size,
                                          const std::string& probe) {
  const ScratchFolder folder(fs::temp_directory_path());
  std::atomic<bool> failed = false;
  const auto run_side = [&](auto side) {
    const InterruptScope scope([&] { return failed || interrupted(); });
    Outcome outcome = side(folder.stream_name(), ProcessGroup());
    if (outcome.failure) failed = true;
    return outcome;
  };
  std::future<Outcome> writer = std::async(
      std::launch::async, run_side, [&](const std::string& name, const ProcessGroup& group) {
        return Outcome{listen(name, options, group, max_size, probe)};
      });
  Outcome reader = run_side([&](const std::string& name, const ProcessGroup& group) {
    return connect(name, options, group, !probe.empty());
  });
  return {std::move(reader), writer.get()};
}

// The contact file goes into the working folder, which hosts are likely to share.
std::vector<Outcome> test_between_ranks(const ProcessGroup& group, int reader_ranks,
                                        const Options& options, std::uint64_t max_size,
                                        const std::string& probe) {
  std::optional<ScratchFolder> folder;
  if (group.is_root()) folder.emplace(fs::current_path());
  const std::string name = group.broadcast(folder ? folder->stream_name() : "");
  const bool reads = group.rank() < reader_ranks;
  const std::unique_ptr<ProcessGroup> side = group.split(reads ? 0 : 1);
  return gather(group, reads ? connect(name, options, *side, !probe.empty())
                             : Outcome{listen(name, options, *side, max_size, probe)});
}

}  // namespace
}  // namespace conntest

bool conntest_listen(Invocation& invocation, const std::string& name, std::uint64_t max_size,
                     const std::string& report_file) {
  conntest::SiteReport site(invocation.options, report_file);
  const ProcessGroup& group = invocation.launch.join("conntest listen " + name);
  site.begin(group);
  conntest::Outcome outcome;
  {
    const Progress progress(group.is_root());
    progress.show("listening for: sluice conntest connect " + name);
    outcome.failure = conntest::listen(name, invocation.options, group, max_size, site.probe());
  }
  return conntest::conclude(invocation, site, conntest::Side::writer, gather(group, outcome), 0);
}

bool conntest_connect(Invocation& invocation, const std::string& name,
                      const std::string& report_file) {
  conntest::SiteReport site(invocation.options, report_file);
  const ProcessGroup& group = invocation.launch.join("conntest connect " + name);
  site.begin(group);
  const conntest::Outcome outcome =
      conntest::connect(name, invocation.options, group, !report_file.empty());
  return conntest::conclude(invocation, site, conntest::Side::reader, gather(group, outcome),
                            group.size());
}

bool conntest_self(Invocation& invocation, std::uint64_t max_size, const std::string& report_file) {
  conntest::SiteReport site(invocation.options, report_file);
  const ProcessGroup& group = invocation.launch.join("conntest self");
  site.begin(group);
  const Options options = Options(invocation.options).set("RegistrationMethod", "File");
  const int reader_ranks = std::max(1, group.size() / 2);
  const std::vector<conntest::Outcome> outcomes =
      group.size() == 1
          ? conntest::test_between_threads(options, max_size, site.probe())
          : conntest::test_between_ranks(group, reader_ranks, options, max_size, site.probe());
  return conntest::conclude(invocation, site, conntest::Side::reader, outcomes, reader_ranks);
}

}  // namespace sluice::tools
