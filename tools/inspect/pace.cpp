#include "tools/inspect/pace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/common/units.hpp"
#include "tools/inspect/status_text.hpp"

namespace sluice::tools {
namespace {

constexpr double noticeable_share = 0.01;

std::optional<ReaderStatus> slowest_reader(const StreamStatus& before, const StreamStatus& now) {
  const auto blame = [&](const ReaderStatus& reader) {
    const auto earlier = std::ranges::find(before.readers, reader.id, &ReaderStatus::id);
    const double old = earlier == before.readers.end() ? 0 : earlier->blocked_writer.count();
    return std::pair(reader.blocked_writer.count() - old, reader.steps_held);
  };
  const auto worst = std::ranges::max_element(now.readers, {}, blame);
  if (worst == now.readers.end() || blame(*worst) == std::pair(0.0, std::uint64_t{0}))
    return std::nullopt;
  return *worst;
}

}  // namespace

Pace pace_between(const StreamStatus& before, const StreamStatus& now) {
  const double seconds = (now.age - before.age).count();
  if (seconds <= 0) return {};
  Pace pace{static_cast<double>(now.counts.queued - before.counts.queued) / seconds,
            static_cast<double>(now.bytes_queued - before.bytes_queued) / seconds,
            std::clamp((now.blocked - before.blocked).count() / seconds, 0.0, 1.0),
            now.counts.dropped - before.counts.dropped};
  if (pace.blocked_share >= noticeable_share || pace.dropped != 0 ||
      now.state == WriterState::blocked || now.state == WriterState::closing)
    pace.slowest = slowest_reader(before, now);
  return pace;
}

std::string explain(const Pace& pace, const StreamStatus& now) {
  if (now.state == WriterState::closed) return "The writer has closed the stream.";
  if (now.state == WriterState::waiting_for_readers) return "The writer waits for readers to join.";
  const std::string who =
      pace.slowest ? fmt::format("reader {}, {}", pace.slowest->id, describe(pace.slowest->job))
                   : "a reader that is not attached";
  if (now.state == WriterState::closing && now.queue_depth != 0)
    return fmt::format("The writer is done, and waits for {}.", who);
  if (pace.dropped != 0)
    return fmt::format("The writer dropped {} because of {}.", counted(pace.dropped, "step"), who);
  if (pace.blocked_share >= noticeable_share || now.state == WriterState::blocked)
    return fmt::format("The writer lost {:.0f}% of its time to {}.", 100 * pace.blocked_share, who);
  return "No reader holds up the writer.";
}

}  // namespace sluice::tools
