#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <thread>

#include "tools/common/interruption.hpp"
#include "tools/common/terminal.hpp"
#include "tools/common/units.hpp"
#include "tools/conntest/protocol.hpp"
#include "tools/conntest/sides.hpp"

namespace sluice::tools::conntest {
namespace {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::duration<double>;

// Small jobs test every pair of ranks. Large ones test every rank, without M x N connections.
constexpr int routes_per_rank = 32;
constexpr std::uint64_t routing_size = 4096;
constexpr std::uint64_t size_factor = 8;
constexpr std::size_t fewest_reads = 3;
constexpr std::size_t most_reads = 1000;
constexpr std::chrono::milliseconds time_per_size{50};

class ConnectingSide {
 public:
  ConnectingSide(const std::string& name, const Options& options, const ProcessGroup& group,
                 bool reports)
      : name_(name),
        options_(with_test_queue(options)),
        group_(group),
        reports_(reports),
        progress_(group.is_root()) {}

  Outcome run() && {
    const bool passed = attempt(Stage::control_link, &ConnectingSide::find_listener) &&
                        attempt(Stage::control_link, &ConnectingSide::open) &&
                        attempt(Stage::transfer, &ConnectingSide::settle_routes) &&
                        attempt(Stage::transfer, &ConnectingSide::time_reads) &&
                        attempt(Stage::transfer, &ConnectingSide::check_strides) &&
                        attempt(Stage::transfer, &ConnectingSide::take_offers) && read_steadily() &&
                        attempt(Stage::transfer, &ConnectingSide::watch_idling) &&
                        attempt(Stage::transfer, &ConnectingSide::time_steps);
    if (!passed) outcome_.step_seconds.reset();
    if (reader_) outcome_.routes = reader_->routes();
    return std::move(outcome_);
  }

 private:
  // Whether it worked on every rank. A part makes its collective calls before anything that could
  // fail on one rank alone, so no rank is left waiting in one.
  bool attempt(Stage stage, void (ConnectingSide::*part)()) {
    try {
      (this->*part)();
    } catch (const std::exception& error) {
      outcome_.failure = diagnose(error, Side::reader, group_.rank(), stage);
    }
    const std::vector<std::string> verdicts = group_.gather(outcome_.failure ? "failed" : "");
    return group_.broadcast(std::ranges::count(verdicts, "failed") == 0 ? "" : "failed").empty();
  }

  // It looks before it joins, since a simulation would lose steps to a reader that left at once.
  void find_listener() {
    if (!group_.is_root()) return;
    progress_.show("waiting for the listener of " + name_);
    const JobInfo& writer = outcome_.writer.emplace(Observer(name_, options_).status().writer);
    if (writer.program != "sluice" && writer.program != program_invocation_short_name)
      refuse_writer(writer.program);
  }

  void open() {
    reader_.emplace(name_, options_, group_.new_cohort());
    begin_step(routing_step);
    if (reader().find_attribute(seed_attribute) == nullptr) refuse_writer("another command");
    seed_ = reader().attribute<std::uint64_t>(seed_attribute);
    max_size_ = std::min(reader().attribute<std::uint64_t>(max_size_attribute), largest_size);
  }

  void settle_routes() {
    const int writers = reader().writer_ranks();
    const int share = (writers + group_.size() - 1) / group_.size();
    for (int i = 0; i < std::min(writers, std::max(share, routes_per_rank)); ++i) {
      const int writer = (first_writer() + i) % writers;
      progress_.show(fmt::format("finding a route to writer rank {}", writer));
      checked_read(writer, routing_size);
    }
  }

  // One route on each plane. Ranks start from different writers, so that they share few links.
  void time_reads() {
    reader().end_step();
    begin_step(timing_step);
    std::vector<Route> routes = reader().routes();
    std::stable_partition(routes.begin(), routes.end(),
                          [&](const Route& route) { return route.writer_rank >= first_writer(); });
    std::set<std::string> timed;
    for (const Route& route : routes) {
      if (!timed.insert(route.plane).second) continue;
      const std::uint64_t largest = max_size_ - max_size_ % smallest_size;
      for (std::uint64_t size = smallest_size; size < largest; size *= size_factor)
        time_size(route, size);
      time_size(route, largest);
    }
  }

  void time_size(const Route& route, std::uint64_t size) {
    progress_.show(fmt::format("timing reads of {} over {}", format_bytes(size), route.plane));
    std::vector<Duration> times;
    const Clock::time_point deadline = Clock::now() + time_per_size;
    while (times.size() < fewest_reads || (times.size() < most_reads && Clock::now() < deadline))
      times.push_back(checked_read(route.writer_rank, size));
    outcome_.read_times.push_back({route.plane, size, median(times).count()});
  }

  // A plane along each axis, a column, and a cube that touches no face.
  void check_strides() {
    constexpr std::uint64_t all = grid_edge;
    constexpr std::uint64_t part = grid_edge - 11;
    progress_.show("checking strides");
    std::vector<std::uint64_t> grid(all * all * all);
    payload_pattern(seed_, timing_step, first_writer()).fill(grid);
    for (const Dims& count : {Dims{1, all, all}, Dims{all, 1, all}, Dims{all, all, 1},
                              Dims{all, 1, 1}, Dims{part, part, part}})
      check_box(grid, count);
  }

  void check_box(const std::vector<std::uint64_t>& grid, const Dims& count) {
    Box box{{static_cast<std::uint64_t>(first_writer())}, {1}};
    for (const std::uint64_t length : count) {
      box.start.push_back((grid_edge - length) / 2);
      box.count.push_back(length);
    }
    buffer_.assign(volume(count), 0);
    const Clock::time_point start = Clock::now();
    reader().get<std::uint64_t>(grid_variable, box, buffer_);
    reader().wait();
    const Duration time = Clock::now() - start;
    for (std::uint64_t row = 0; row < count[0] * count[1]; ++row) {
      const std::uint64_t line =
          (box.start[1] + row / count[1]) * grid_edge + box.start[2] + row % count[1];
      if (!std::equal(&buffer_[row * count[2]], &buffer_[row * count[2]] + count[2],
                      &grid[line * grid_edge + box.start[3]]))
        throw Error(ErrorCode::protocol,
                    fmt::format("a box of {} x {} x {} from writer rank {} gave wrong bytes",
                                count[0], count[1], count[2], first_writer()));
    }
    const std::uint64_t run = count[2] * (count[2] == grid_edge ? count[1] : 1);
    outcome_.strides.push_back({buffer_.size() / run, run * sizeof(std::uint64_t), time.count()});
  }

  void take_offers() {
    if (!reports_ || !group_.is_root()) return;
    outcome_.bare = {"the listener was not given --report"};
    if (reader().find_variable(probe_variable) == nullptr) return;
    progress_.show("timing a bare loop");
    outcome_.writer_probe = reader().value<std::string>(probe_variable);
    outcome_.bare = time_bare_loop(options_, reader().value<std::string>(bare_offer_variable));
  }

  // The writer makes the next step while this side sleeps, and so its pause shows in the third.
  void watch_idling() {
    std::vector<Clocks> writers;
    for (std::uint64_t step = idle_step; step < first_ping_step; ++step) {
      reader().end_step();
      begin_step(step);
      writers.push_back({reader().value<double>(processor_time_variable),
                         reader().value<double>(wall_time_variable)});
      if (!reports_ || step != idle_step) continue;
      progress_.show("watching both sides idle");
      const Clocks before;
      std::this_thread::sleep_for(std::chrono::seconds(2));
      outcome_.idle_reader_cores = Clocks().cores_since(before);
    }
    if (reports_) outcome_.idle_writer_cores = writers[2].cores_since(writers[1]);
  }

  bool read_steadily() {
    for (std::uint64_t step = first_steady_step; step < idle_step; ++step)
      if (!attempt(Stage::transfer, &ConnectingSide::read_next_step)) return false;
    return true;
  }

  void read_next_step() {
    const std::uint64_t next = reader().step() + 1;
    reader().end_step();
    begin_step(next);
    progress_.show("reading steps ahead");
    for (const std::uint64_t size : {routing_size, 2 * routing_size})
      checked_read(first_writer(), size);
  }

  void time_steps() {
    progress_.show("timing steps");
    std::vector<Duration> times;
    bool values_match = true;
    for (std::uint64_t step = first_ping_step; step < step_count; ++step) {
      const Clock::time_point start = Clock::now();
      reader().end_step();
      begin_step(step);
      times.emplace_back(Clock::now() - start);
      values_match = values_match && reader().value<std::uint64_t>(ping_variable) == step;
    }
    reader().end_step();
    const bool ended = reader().begin_step() == StepStatus::end_of_stream;
    reader().close();
    if (!values_match || !ended)
      throw Error(ErrorCode::protocol, "the steps that arrived are not those of the test");
    outcome_.step_seconds = median(times).count();
  }

  void begin_step(std::uint64_t expected) {
    if (reader().begin_step() != StepStatus::ok || reader().step() != expected)
      throw Error(
          ErrorCode::protocol,
          fmt::format("step {} did not arrive; does SLUICE_OPTIONS drop or skip steps?", expected));
  }

  // Only the transfer is timed.
  Duration checked_read(int writer, std::uint64_t size) {
    throw_if_interrupted();
    buffer_.assign(size / sizeof(std::uint64_t), 0);
    const Box box{{static_cast<std::uint64_t>(writer), 0}, {1, buffer_.size()}};
    const Clock::time_point start = Clock::now();
    reader().get<std::uint64_t>(payload_variable, box, buffer_);
    reader().wait();
    const Duration time = Clock::now() - start;
    const std::size_t wrong = payload_pattern(seed_, reader().step(), writer).first_wrong(buffer_);
    if (wrong != buffer_.size())
      throw Error(ErrorCode::protocol,
                  fmt::format("a read of {} from writer rank {} gave wrong bytes at offset {}",
                              format_bytes(size), writer, wrong * sizeof(std::uint64_t)));
    return time;
  }

  [[noreturn]] void refuse_writer(std::string_view program) const {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("the writer of '{}' is {}, not `sluice conntest listen`", name_, program));
  }

  int first_writer() {
    return static_cast<int>(std::int64_t{group_.rank()} * reader().writer_ranks() / group_.size());
  }

  Reader& reader() { return reader_.value(); }

  const std::string& name_;
  Options options_;
  const ProcessGroup& group_;
  bool reports_;
  Progress progress_;
  std::optional<Reader> reader_;
  std::uint64_t seed_ = 0;
  std::uint64_t max_size_ = 0;
  std::vector<std::uint64_t> buffer_;
  Outcome outcome_;
};

}  // namespace

Outcome connect(const std::string& name, const Options& options, const ProcessGroup& group,
                bool reports) {
  return ConnectingSide(name, options, group, reports).run();
}

}  // namespace sluice::tools::conntest
