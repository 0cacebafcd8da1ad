#include "tools/inspect/status_text.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "tools/common/units.hpp"

namespace sluice::tools {
namespace {

Cell state_cell(const StreamStatus& status) {
  const std::string step = status.step ? fmt::format("step {}", *status.step) : "no step yet";
  const bool waits =
      status.state == WriterState::blocked || status.state == WriterState::waiting_for_readers;
  return {fmt::format("{}, {}, open for {}", to_string(status.state), step,
                      format_duration(status.age.count())),
          waits ? Style::doubtful : Style::good};
}

std::string queue_text(const StreamStatus& status) {
  const std::string on_disk =
      status.steps_on_disk > 0 ? fmt::format("; {} more on disk", status.steps_on_disk) : "";
  if (status.queue_limit == 0) return counted(status.queue_depth, "step") + ", no limit" + on_disk;
  return fmt::format("{} of {}{}", status.queue_depth, counted(status.queue_limit, "step"),
                     on_disk);
}

Table recording_overview(const std::string& name, const StreamStatus& status) {
  const auto& [steps, is_complete] = status.recording.value();
  Table table;
  table.add({"Recording", {name, Style::heading}});
  table.add({"Writer", counted(status.writer.ranks, "rank")});
  table.add({"State", is_complete ? Cell("complete", Style::good)
                                  : Cell("incomplete: still being written, broken off, or damaged",
                                         Style::doubtful)});
  table.add({"Steps", steps.empty()
                          ? "none"
                          : fmt::format("{} ({}), from {} to {}", steps.size(),
                                        format_bytes(static_cast<double>(status.bytes_queued)),
                                        steps.front(), steps.back())});
  return table;
}

}  // namespace

std::string stream_name(const std::string& given) {
  constexpr std::string_view suffix = ".sluice";
  std::error_code unreadable;
  const bool names_file = given.ends_with(suffix) && std::filesystem::exists(given, unreadable);
  return names_file ? given.substr(0, given.size() - suffix.size()) : given;
}

std::string describe(const JobInfo& job) {
  return fmt::format("{} on {} (pid {}, {})", job.program, job.host, job.pid,
                     counted(job.ranks, "rank"));
}

Table overview(const std::string& name, const StreamStatus& status) {
  if (status.recording) return recording_overview(name, status);
  const StepCounts& counts = status.counts;
  Table table;
  table.add({"Stream", {name, Style::heading}});
  table.add({"Writer", describe(status.writer)});
  table.add({"State", state_cell(status)});
  table.add({"Queue", queue_text(status)});
  table.add({"Steps",
             {fmt::format("{} queued ({}), {} dropped, {} unread", counts.queued,
                          format_bytes(static_cast<double>(status.bytes_queued)), counts.dropped,
                          counts.unread),
              counts.dropped + counts.unread == 0 ? Style::plain : Style::doubtful}});
  return table;
}

std::string reader_table(const StreamStatus& status) {
  if (status.recording) return "";
  if (status.readers.empty()) return line({"No reader is attached.", Style::faint});
  Table table{">READER", ">LAG", ">READ", ">SKIPPED", ">BLOCKED WRITER", "JOB"};
  for (const ReaderStatus& reader : status.readers)
    table.add({std::to_string(reader.id), std::to_string(reader.steps_held),
               std::to_string(reader.steps_released), std::to_string(reader.steps_skipped),
               format_duration(reader.blocked_writer.count()), describe(reader.job)});
  return table.render();
}

}  // namespace sluice::tools
