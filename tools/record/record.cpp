// sluice record and sluice replay
#include "tools/record/record.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <functional>
#include <sluice/error.hpp>
#include <sluice/recording.hpp>

#include "tools/common/interruption.hpp"
#include "tools/common/json.hpp"
#include "tools/common/units.hpp"
#include "tools/inspect/status_text.hpp"

namespace sluice::tools {

namespace {

// A line that is kept up to date on a terminal, and elsewhere a new one now and then.
class StepMeter {
 public:
  StepMeter(const Invocation& invocation, std::string_view verb, std::string_view waiting_for)
      : is_root_(invocation.launch.group().is_root()),
        as_json_(invocation.json),
        verb_(verb),
        progress_(is_root_) {
    progress_.show(fmt::format("waiting for {}", waiting_for));
  }

  void operator()(const RecordingProgress& done) {
    const Clock::time_point now = Clock::now();
    latest_ = done;
    if (!start_) start_ = last_line_ = now;
    if (!is_root_ || now - last_shown_ < std::chrono::milliseconds(100)) return;
    last_shown_ = now;
    progress_.show(text_of(done));
    if (now - last_line_ < std::chrono::seconds(10)) return;
    last_line_ = now;
    if (as_json_)
      print_json(json_of(done, /*is_over=*/false));
    else if (isatty(STDERR_FILENO) == 0)
      print_notice(text_of(done));
  }

  bool conclude(const RecordingProgress& done) const {
    progress_.show("");
    if (is_root_)
      print(as_json_ ? to_text(json_of(done, /*is_over=*/true)) + '\n'
                     : line({text_of(done), done.missed > 0 ? Style::doubtful : Style::good}));
    return true;
  }

  void tell_of_interruption() const {
    progress_.show("");
    if (is_root_ && latest_) print_notice(text_of(*latest_) + ", and was then interrupted");
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double seconds() const {
    return start_ ? Seconds(Clock::now() - *start_).count() : 0;
  }

  [[nodiscard]] std::string text_of(const RecordingProgress& done) const {
    return fmt::format("{} {}{}, {}, in {}{}", verb_,
                       done.steps_in_all ? fmt::format("{} of ", done.steps) : "",
                       counted(done.steps_in_all.value_or(done.steps), "step"),
                       format_bytes(static_cast<double>(done.bytes)), format_duration(seconds()),
                       done.missed > 0 ? fmt::format("; {} reached no reader", done.missed) : "");
  }

  [[nodiscard]] Json json_of(const RecordingProgress& done, bool is_over) const {
    Json json{{"ok", true},
              {"finished", is_over},
              {"steps", done.steps},
              {"bytes", done.bytes},
              {"secs", seconds()}};
    if (done.steps_in_all) json["missed"] = done.missed;
    return json;
  }

  bool is_root_;
  bool as_json_;
  std::string_view verb_;
  Progress progress_;
  std::optional<RecordingProgress> latest_;
  std::optional<Clock::time_point> start_;
  Clock::time_point last_shown_;
  Clock::time_point last_line_;
};

bool run_with(StepMeter meter, const std::function<RecordingProgress(const OnProgress&)>& run) {
  try {
    return meter.conclude(run([&meter](const RecordingProgress& done) {
      meter(done);
      // A stream that never makes this process wait would never look for an interruption.
      throw_if_interrupted();
    }));
  } catch (const Error&) {
    if (interrupted()) meter.tell_of_interruption();
    throw;
  }
}

}  // namespace

bool record_stream(Invocation& invocation, const std::string& name, const std::string& folder) {
  const ProcessGroup& group = invocation.launch.join("record " + name + " " + folder);
  return run_with(
      {invocation, "Recorded", "the writer of " + name}, [&](const OnProgress& on_step) {
        return record(stream_name(name), folder, invocation.options, group.new_cohort(), on_step);
      });
}

bool replay_stream(Invocation& invocation, const std::string& folder, const std::string& name) {
  const ProcessGroup& group = invocation.launch.join("replay " + name);
  return run_with({invocation, "Replayed", "a reader of " + name}, [&](const OnProgress& on_step) {
    return replay(folder, name, invocation.options, group.new_cohort(), on_step);
  });
}

}  // namespace sluice::tools
