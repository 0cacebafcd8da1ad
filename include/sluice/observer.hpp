// Looks at a running stream from outside.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <sluice/options.hpp>
#include <sluice/types.hpp>

namespace sluice {

struct JobInfo {
  std::string program;
  std::string host;  // of rank 0
  std::int64_t pid = 0;
  int ranks = 0;
};

struct ReaderStatus {
  std::uint64_t id = 0;  // counts up as readers join
  JobInfo job;
  std::uint64_t steps_held = 0;  // its lag: steps that are its to read, and not yet released
  std::uint64_t steps_released = 0;
  std::uint64_t steps_skipped = 0;
  std::optional<std::uint64_t> last_released;
  // How long the writer has been blocked while this reader held the oldest step in the queue.
  std::chrono::duration<double> blocked_writer{};
};

enum class WriterState : std::uint8_t {
  waiting_for_readers = 0,
  running = 1,
  blocked = 2,  // in end_step, on a full queue
  closing = 3,
  closed = 4,
};

// "waiting for readers", "running" and so on.
SLUICE_API std::string_view to_string(WriterState state) noexcept;

struct RecordingStatus {
  std::vector<std::uint64_t> steps;  // ascending
  bool is_complete = false;          // its writer has closed it, and its index is whole
};

struct StreamStatus {
  JobInfo writer;
  WriterState state = WriterState::running;
  std::chrono::duration<double> age{};      // since the writer opened, by its clock
  std::chrono::duration<double> blocked{};  // the part of that spent on a full queue
  std::optional<std::uint64_t> step;        // the latest that was ended
  StepCounts counts;
  std::uint64_t bytes_queued = 0;  // a running total over all ranks
  std::uint64_t queue_depth = 0;
  std::uint64_t queue_limit = 0;  // 0 is none
  std::vector<ReaderStatus> readers;
  // Of the latest step, from Observer::contents only.
  std::vector<Variable> variables;
  std::vector<Attribute> attributes;

  std::uint64_t steps_on_disk = 0;  // spilled, and not yet read
  // If the name is a recording's. Of its writer, only the ranks are known.
  std::optional<RecordingStatus> recording;
};

// It is no reader: it takes no step and never holds up the writer.
class SLUICE_API Observer {
 public:
  // Finds the writer as a Reader does.
  explicit Observer(std::string_view name, const Options& options = {});
  Observer(Observer&&) noexcept;
  Observer& operator=(Observer&&) noexcept;
  ~Observer();

  // Asks the writer. Once that has closed, gives its last status. A writer that died is an error.
  const StreamStatus& status();
  // The same, with the variables and attributes.
  const StreamStatus& contents();
  // As IP:PORT, all that a reader may ask a proxy on this host to connect to. Empty once the writer
  // has closed.
  std::vector<std::string> endpoints();

 private:
  class Impl;
  [[nodiscard]] Impl& impl() const;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice
