// What Sluice costs its programs: time in end_step, idle load, memory, and how these grow.
#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "benchmarks/core/process_pair.hpp"

namespace sluice::benchmark {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t MiB = 1 << 20;

struct Load {
  std::uint64_t block_bytes = 1024;
  std::uint64_t variables = 1;
  std::uint64_t blocks = 1;  // of each variable
  std::uint64_t steps = 10;
};

class Source {
 public:
  explicit Source(const Load& load) : load_(load), data_(load.block_bytes, 'x') {}

  void put(Writer& writer) {
    writer.begin_step();
    const Dims shape{load_.blocks * load_.block_bytes};
    Box box{{0}, {load_.block_bytes}};
    for (std::uint64_t variable = 0; variable < load_.variables; ++variable)
      for (box.start[0] = 0; box.start[0] < shape[0]; box.start[0] += load_.block_bytes)
        writer.put<char>(std::to_string(variable), shape, box, data_);
  }

  Figures write_all(Writer& writer) {
    for (std::uint64_t step = 0; step < load_.steps; ++step) {
      put(writer);
      writer.end_step();
    }
    return {};
  }

 private:
  Load load_;
  std::vector<char> data_;
};

// Returns the MiB of private memory beyond its own buffer.
Figures read_all(Reader& reader) {
  std::vector<char> out;
  double overhead = 0;
  while (reader.begin_step() == StepStatus::ok) {
    const std::span<const Variable> variables = reader.variables();
    const Box all{{0}, variables[0].shape};
    out.resize(variables.size() * all.count[0]);
    std::span<char> rest = out;
    for (const Variable& variable : variables) {
      reader.get<char>(variable.name, all, rest.first(all.count[0]));
      rest = rest.subspan(all.count[0]);
    }
    reader.end_step();
    if (std::exchange(out.back(), '\0') != 'x') throw std::runtime_error("a wrong byte");
    if (reader.step() == 5) overhead = status_mib("RssAnon:") - double(out.size()) / MiB;
  }
  return {overhead};
}

Pair stream(const Options& options, const Load& load) {
  return run_pair(
      options, [&](Writer& writer) { return Source(load).write_all(writer); }, read_all);
}

void time_end_step(const char* title, const Options& options, const Load& load) {
  const auto write = [&](Writer& writer) {
    Source source(load);
    std::vector<double> times(1000);
    for (double& time : times) {
      std::this_thread::sleep_for(2ms);  // so that the reader is asleep, and must be woken
      source.put(writer);
      const double begin = seconds_now();
      writer.end_step();
      time = 1e6 * (seconds_now() - begin);
    }
    std::ranges::sort(times);
    return Figures{times[500], times[990]};
  };
  const Figures times = run_pair(options, write, read_all).writer.figures;
  fmt::print("end_step, {}: median {:.1f} us, 99th percentile {:.1f} us\n", title, times[0],
             times[1]);
}

void measure_idling(const char* title, const Options& options) {
  const auto pause = [] { std::this_thread::sleep_for(3s); };
  const auto write = [&](Writer& writer) {
    Source source({.steps = 1});
    source.write_all(writer);
    const double computing = percent_of_a_core(pause);
    return Figures{computing, percent_of_a_core([&] { Source({.steps = 3}).write_all(writer); })};
  };
  const auto read = [&](Reader& reader) {
    std::array<char, 1024> out{};
    reader.begin_step();
    reader.get_block<char>("0", 0, out);
    reader.end_step();
    const double waiting = percent_of_a_core([&] { reader.begin_step(); });
    const double computing = percent_of_a_core(pause);
    reader.end_step();
    read_all(reader);
    return Figures{waiting, computing};
  };
  const auto [writer, reader] = run_pair(options, write, read);
  fmt::print(
      "% of a core, {}: writer idle {:.2f}, blocked {:.2f}; reader waiting {:.2f}, idle {:.2f}\n",
      title, writer.figures[0], writer.figures[1], reader.figures[0], reader.figures[1]);
}

void measure_memory(const char* title, const Options& options) {
  const auto [writer, reader] = stream(options, {.block_bytes = 256 * MiB});
  fmt::print(
      "MiB with 256 MiB steps, {}: writer {:.0f} beyond its buffer and three steps; reader "
      "{:.0f} beyond its buffer and what it maps\n",
      title, writer.peak_mib - 4 * 256, reader.figures[0]);
}

void measure_shrinking() {
  const auto write = [](Writer& writer) {
    Source({.block_bytes = MiB}).write_all(writer);
    Source({.block_bytes = 512 * MiB, .steps = 1}).write_all(writer);
    const double large = status_mib("RssShmem:");
    Source({.block_bytes = MiB, .steps = 6}).write_all(writer);
    return Figures{large, status_mib("RssShmem:")};
  };
  const Figures pool = run_pair({}, write, read_all).writer.figures;
  fmt::print(
      "pool among 1 MiB steps: {:.0f} MiB after one of 512 MiB, {:.0f} MiB six steps later\n",
      pool[0], pool[1]);
}

void measure_growth(const char* what, Load load, std::uint64_t Load::*amount) {
  const auto best_of_five = [&] {
    Figures best{1e9, 1e9};
    for (int run = 0; run < 5; ++run) {
      const auto [writer, reader] = stream({}, load);
      best = {std::min(best[0], reader.seconds),
              std::min(best[1], writer.peak_mib + reader.peak_mib)};
    }
    return best;
  };
  const Figures small = best_of_five();
  load.*amount *= 10;
  const Figures large = best_of_five();
  fmt::print("growth to {} {}, from a tenth: {:.1f}x the time, {:.1f}x the memory\n", load.*amount,
             what, large[0] / small[0], large[1] / small[1]);
}

void measure_all() {
  const Options remote{{"DataTransport", "sockets"}, {"ControlRing", "false"}};
  time_end_step("1 KiB", {}, {});
  time_end_step("1,000 variables", {}, {.variables = 1000});
  time_end_step("1 KiB, TCP only", remote, {});
  measure_idling("defaults", {});
  measure_idling("TCP only", remote);
  measure_memory("defaults", {});
  measure_memory("TCP only", remote);
  measure_shrinking();
  measure_growth("bytes", {.block_bytes = 64 * MiB}, &Load::block_bytes);
  measure_growth("variables", {.block_bytes = 64, .variables = 10'000}, &Load::variables);
  measure_growth("blocks", {.block_bytes = 64, .blocks = 10'000}, &Load::blocks);
  measure_growth("steps", {.steps = 10'000}, &Load::steps);
}

}  // namespace
}  // namespace sluice::benchmark

int main() try { sluice::benchmark::measure_all(); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
