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
#include "tools/conntest/report.hpp"
#include "tools/inspect/status_json.hpp"

namespace sluice {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Route, writer_rank, plane, detail, passed_over, bytes_read_ahead)
}  // namespace sluice

namespace sluice::tools {
namespace conntest {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StageFailure, side, rank, stage, code, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReadTime, plane, bytes, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, failure, writer, routes, read_times, step_seconds)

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
bool conclude(const Invocation& invocation, Side side, const std::vector<Outcome>& outcomes,
              int reader_ranks) {
  bool ok = false;
  if (!outcomes.empty()) {
    const Report report(side, outcomes, reader_ranks,
                        stream::parse_settings(invocation.options).transports);
    (invocation.json ? print_as_json : print_as_text)(report);
    ok = !report.failure;
  }
  return broadcast(invocation.launch.group(), ok);
}

// A side that fails stops the other, which would wait for it until its timeout.
std::vector<Outcome> test_between_threads(const Options& options, std::uint64_t max_size) {
  const ScratchFolder folder(fs::temp_directory_path());
  std::atomic<bool> failed = false;
  const auto run_side = [&](auto side) {
    const InterruptScope scope([&] { return failed || interrupted(); });
    Outcome outcome = side(folder.stream_name(), ProcessGroup());
    if (outcome.failure) failed = true;
    return outcome;
  };
  std::future<Outcome> writer = std::async(std::launch::async, run_side,
                                           [&](const std::string& name, const ProcessGroup& group) {
                                             return Outcome{listen(name, options, group, max_size)};
                                           });
  Outcome reader = run_side([&](const std::string& name, const ProcessGroup& group) {
    return connect(name, options, group);
  });
  return {std::move(reader), writer.get()};
}

// The contact file goes into the working folder, which hosts are likely to share.
std::vector<Outcome> test_between_ranks(const ProcessGroup& group, int reader_ranks,
                                        const Options& options, std::uint64_t max_size) {
  std::optional<ScratchFolder> folder;
  if (group.is_root()) folder.emplace(fs::current_path());
  const std::string name = group.broadcast(folder ? folder->stream_name() : "");
  const bool reads = group.rank() < reader_ranks;
  const std::unique_ptr<ProcessGroup> side = group.split(reads ? 0 : 1);
  return gather(group, reads ? connect(name, options, *side)
                             : Outcome{listen(name, options, *side, max_size)});
}

}  // namespace
}  // namespace conntest

bool conntest_listen(Invocation& invocation, const std::string& name, std::uint64_t max_size) {
  const ProcessGroup& group = invocation.launch.join("conntest listen " + name);
  conntest::Outcome outcome;
  {
    const Progress progress(group.is_root());
    progress.show("listening for: sluice conntest connect " + name);
    outcome.failure = conntest::listen(name, invocation.options, group, max_size);
  }
  return conntest::conclude(invocation, conntest::Side::writer, gather(group, outcome), 0);
}

bool conntest_connect(Invocation& invocation, const std::string& name) {
  const ProcessGroup& group = invocation.launch.join("conntest connect " + name);
  const conntest::Outcome outcome = conntest::connect(name, invocation.options, group);
  return conntest::conclude(invocation, conntest::Side::reader, gather(group, outcome),
                            group.size());
}

bool conntest_self(Invocation& invocation, std::uint64_t max_size) {
  const ProcessGroup& group = invocation.launch.join("conntest self");
  const Options options = Options(invocation.options).set("RegistrationMethod", "File");
  const int reader_ranks = std::max(1, group.size() / 2);
  const std::vector<conntest::Outcome> outcomes =
      group.size() == 1 ? conntest::test_between_threads(options, max_size)
                        : conntest::test_between_ranks(group, reader_ranks, options, max_size);
  return conntest::conclude(invocation, conntest::Side::reader, outcomes, reader_ranks);
}

}  // namespace sluice::tools
