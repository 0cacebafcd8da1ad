// sluice watch
#include "tools/inspect/watch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sluice/error.hpp>

#include "tools/common/interruption.hpp"
#include "tools/common/units.hpp"
#include "tools/inspect/pace.hpp"
#include "tools/inspect/status_json.hpp"
#include "tools/inspect/status_text.hpp"

namespace sluice::tools {
namespace {

struct Sample {
  const std::string& name;
  const StreamStatus& status;
  Pace pace;
  bool is_first;
};

void print_sample_as_json(const Sample& sample) {
  const Pace& pace = sample.pace;
  Json json = status_json(sample.name, sample.status);
  json.update({{"steps_per_s", pace.steps_per_second},
               {"bytes_per_s", pace.bytes_per_second},
               {"blocked_share", pace.blocked_share},
               {"slowest_reader", pace.slowest ? Json(pace.slowest->id) : Json()}});
  print_json(json);
}

void print_sample_as_line(const Sample& sample) {
  constexpr std::string_view columns = "{:>9} {:>8} {:>9} {:>12} {:>5} {:>7} {:>7}  {:<12} {}\n";
  if (sample.is_first)
    print(fmt::format(columns, "SECONDS", "STEP", "STEPS/S", "BYTES/S", "QUEUE", "DROPPED",
                      "BLOCKED", "READER:LAG", "SUMMARY"));
  const StreamStatus& status = sample.status;
  std::vector<std::string> lags;
  lags.reserve(status.readers.size());
  for (const ReaderStatus& reader : status.readers)
    lags.push_back(fmt::format("{}:{}", reader.id, reader.steps_held));
  print(fmt::format(columns, fmt::format("{:.1f}", status.age.count()),
                    status.step ? std::to_string(*status.step) : "-",
                    fmt::format("{:.1f}", sample.pace.steps_per_second),
                    fmt::format("{:.0f}", sample.pace.bytes_per_second), status.queue_depth,
                    status.counts.dropped, fmt::format("{:.0f}%", 100 * sample.pace.blocked_share),
                    lags.empty() ? "-" : fmt::format("{}", fmt::join(lags, ",")),
                    printable(explain(sample.pace, status))));
}

std::string gauge(double share) {
  constexpr int width = 20;
  return fmt::format("[{:.<{}}]", std::string(std::lround(share * width), '#'), width);
}

std::string screen_text(const Sample& sample) {
  const Pace& pace = sample.pace;
  Table table = overview(sample.name, sample.status);
  table.add({"Rate", fmt::format("{:.1f} steps/s, {}/s", pace.steps_per_second,
                                 format_bytes(pace.bytes_per_second))});
  table.add({"Blocked", fmt::format("{} {:.0f}% now, {} in all", gauge(pace.blocked_share),
                                    100 * pace.blocked_share,
                                    format_duration(sample.status.blocked.count()))});
  return table.render() + '\n' +
         line({explain(pace, sample.status), pace.slowest ? Style::doubtful : Style::plain}) +
         '\n' + reader_table(sample.status);
}

// Each frame overwrites the last and leaves no mode set, so nothing needs restoring after a kill.
void draw_sample(const Sample& sample, WindowSize size) {
  std::string frame = sample.is_first ? "\x1b[H\x1b[2J\x1b[?7l" : "\x1b[H\x1b[?7l";
  std::size_t lines = 0;
  bool line_starts = true;
  for (const char character : screen_text(sample)) {
    if (line_starts && ++lines == size.rows) break;
    if (line_starts) frame += "\x1b[K";
    frame += character;
    line_starts = character == '\n';
  }
  print(frame + "\x1b[J\x1b[?7h");
}

void show(const Sample& sample, bool as_json) {
  if (as_json)
    print_sample_as_json(sample);
  else if (const std::optional<WindowSize> size = window())
    draw_sample(sample, *size);
  else
    print_sample_as_line(sample);
}

Observer find_stream(const std::string& name, const Options& options) {
  const Progress progress;
  progress.show("waiting for the writer of " + name);
  return Observer(name, options);
}

}  // namespace

bool watch(Invocation& invocation, const std::string& name, Seconds interval,
           std::optional<int> samples) {
  using Clock = std::chrono::steady_clock;
  if (!invocation.launch.join("watch " + name).is_root()) return true;
  const std::string stream = stream_name(name);
  Observer observer = find_stream(stream, invocation.options);
  StreamStatus before;
  for (std::int64_t taken = 1;; ++taken) {
    const auto next = Clock::now() + std::chrono::duration_cast<Clock::duration>(interval);
    const StreamStatus& now = invocation.json ? observer.contents() : observer.status();
    show({stream, now, pace_between(before, now), taken == 1}, invocation.json);
    if (now.state == WriterState::closed || taken == samples || !sleep_until(next)) return true;
    before = now;
  }
}

}  // namespace sluice::tools
