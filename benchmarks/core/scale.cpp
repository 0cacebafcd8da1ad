// Drives the real collective, builder, merger, protocol, cache and planner with simulated jobs.
// The network among the ranks is a model. There is no ZeroMQ or plane.
#include <numeric>

#include "benchmarks/core/simulated_job.hpp"
#include "control/collective/collective.hpp"
#include "control/protocol/batch.hpp"
#include "stream/plan/planner.hpp"
#include "stream/reader/step_decoder.hpp"
#include "stream/writer/report_builder.hpp"
#include "stream/writer/report_merger.hpp"
#include "tests/support/plain_staging.hpp"

namespace sluice::benchmark {
namespace {

using control::Collective;

constexpr std::uint64_t steps = 10;
constexpr std::uint64_t edge = 64;  // of a writer's cube
constexpr std::uint64_t block_bytes = edge * edge * edge * sizeof(double);
constexpr std::array fields{"density", "pressure", "temperature", "velocity"};

// Cuts the shape into a grid.
Box share(const Dims& shape, const Dims& grid, std::uint64_t rank) {
  Box box{Dims(3), Dims(3)};
  for (std::size_t axis = 3; axis-- > 0; rank /= grid[axis]) {
    const Box part = slab(shape, int(rank % grid[axis]), int(grid[axis]), axis);
    box.start[axis] = part.start[axis];
    box.count[axis] = part.count[axis];
  }
  return box;
}

// What the writer's rank 0 sends to one reader job, as a batch for each step.
class Tape final : public control::SessionSender {
 public:
  void send(control::SessionId /*session*/, ByteView message) override {
    if (!batches.empty()) control::append_message(batches.back(), message);
  }
  void hang_up(control::SessionId /*session*/) override {}
  std::optional<control::RingTicket> admit(control::SessionId /*session*/) override { return {}; }

  std::vector<Bytes> batches;
};

class Root {
 public:
  Root(std::size_t ranks, Tape& tape, const Log& log)
      : tape_(tape),
        merger_(catalog_, ranks),
        protocol_({}, {{}, catalog_.make(wire::RecordKind::roster, {}), {}}, catalog_, tape, log) {
    hear(wire::CreateHello(builder_, wire::protocol_version, control::add_job(builder_, {})));
    hear(wire::CreateJoin(builder_));
  }

  // Returns a wire::StepDecision. The reader releases each step at once.
  ByteView publish(std::uint64_t step, Collective::Reports reports) {
    tape_.batches.emplace_back();
    protocol_.publish(merger_.merge(step, reports));
    hear(wire::CreateRelease(builder_, step));
    protocol_.take_freed(freed_);
    const wire::Counts counts = protocol_.counts();
    const auto freed = wire::add_structs(wire::reuse(decision_), freed_);
    const ByteView decision =
        wire::finish(decision_, wire::CreateStepDecision(decision_, true, &counts, freed));
    merger_.note(step, wire::trusted<wire::StepDecision>(decision));
    return decision;
  }

 private:
  template <class Table>
  void hear(wire::Offset<Table> body) {
    protocol_.received(1, wire::finish_message(builder_, body));
    builder_.Clear();
  }

  Tape& tape_;
  control::Catalog catalog_;
  stream::ReportMerger merger_;
  control::WriterProtocol protocol_;
  wire::Builder builder_;
  wire::Builder decision_;
  std::vector<wire::Freed> freed_;
};

// With keys of the size that the three planes have.
Bytes describe_region(int rank, std::uint64_t number) {
  wire::Builder builder;
  std::vector<wire::Offset<wire::Access>> planes;
  for (const char* plane : {"shm", "rdma", "sockets"})
    planes.push_back(wire::CreateAccess(builder, builder.CreateString(plane), {},
                                        wire::add_bytes(builder, control::Key())));
  const ByteView region = wire::finish(
      builder, wire::CreateRegion(builder, rank, number, 2 * fields.size() * block_bytes,
                                  builder.CreateVector(planes)));
  return {region.begin(), region.end()};
}

// Rank 0's part of each step.
class Tallies {
 public:
  void add(const SimulatedJob::Tally& tally) { all_.push_back(tally); }

  void print(const char* side, const Tape& tape) {
    const double first = all_.front().time.count();
    const auto later = std::span(all_).subspan(2);
    std::ranges::sort(later, {}, &SimulatedJob::Tally::time);
    const SimulatedJob::Tally& median = later[later.size() / 2];
    fmt::print(
        "  {} rank 0: first step {:.3f} ms, then {:.3f} ms; takes in {} B in {} messages, "
        "broadcasts {} B; control link {} B\n",
        side, 1e3 * first, 1e3 * median.time.count(), median.gathered, median.messages,
        median.broadcast, tape.batches.back().size());
  }

 private:
  std::vector<SimulatedJob::Tally> all_;
};

// In a changing layout, every block is a row shorter in every other step.
void put_step(stream::StepBuilder& builder, const Dims& shape, Box box, std::uint64_t step,
              bool changes) {
  box.count[2] -= changes ? step % 2 : 0;
  builder.begin();
  for (const char* name : fields)
    builder.allocate({.name = name,
                      .type = type_of<double>,
                      .shape = shape,
                      .start = box.start,
                      .count = box.count});
  builder.put({.name = "step", .kind = Kind::value, .type = type_of<std::uint64_t>},
              bytes_of(step));
  builder.end();
}

void write(const Dims& shape, const Dims& grid, bool changes, Tape& tape, const Log& log) {
  SimulatedJob job(int(volume(grid)));
  Root root(volume(grid), tape, log);
  Tallies tallies;
  job.run([&](std::shared_ptr<Cohort> cohort) {
    Collective collective(std::move(cohort), log);
    test::PlainStaging staging;
    stream::StepBuilder builder(staging);
    stream::ReportBuilder reporter;
    reporter.regions().added[0] = describe_region(collective.rank(), 0);
    const wire::Chunk chunk(0, 0);
    for (std::uint64_t step = 0; step < steps; ++step, staging.restart()) {
      put_step(builder, shape, share(shape, grid, collective.rank()), step, changes);
      // Its one slot is free again for each step, as expected.
      const ByteView report = step == 0 ? reporter.report(builder, std::span(&chunk, 1))
                                        : reporter.report(builder, std::nullopt);
      collective.exchange(
          {}, [&] { return report; },
          [&](Collective::Reports reports) { return root.publish(step, reports); });
      builder.accepted();
      reporter.accepted();
      if (collective.rank() == 0) tallies.add(job.take_tally());
    }
  });
  tallies.print("writer", tape);
}

class Analysis {
 public:
  explicit Analysis(std::size_t writers) : decoder_({}, writers) {}

  void begin_step(ByteView batch) {
    decoder_.decode(batch, step_);
    plans_.begin_step();
  }

  // Returns how many writers it would contact.
  std::size_t plan(const Box& box) {
    std::set<int> writers;
    for (const char* name : fields) {
      const GetRequest request{.name = name,
                               .type = type_of<double>,
                               .start = box.start,
                               .count = box.count,
                               .allow_gaps = true};
      for (const stream::Piece& piece :
           plans_.plan(step_.layout(), request, volume(box.count) * sizeof(double)).plan.pieces)
        writers.insert(int(step_.chunk(piece.writer_rank, piece.chunk, piece.block_end)
                               .region->description()
                               .rank()));
    }
    return writers.size();
  }

 private:
  stream::StepDecoder decoder_;
  stream::Step step_;
  stream::PlanCache plans_;
};

// Every real rank decodes the same batch for itself. Here only rank 0 does, to fit one host.
void read(const Dims& shape, const Dims& grid, std::size_t writers, const Tape& tape,
          const Log& log) {
  SimulatedJob job(int(volume(grid)));
  Analysis analysis(writers);
  Tallies tallies;
  job.run([&](std::shared_ptr<Cohort> cohort) {
    Collective collective(std::move(cohort), log);
    const auto nothing = [](auto... /*reports*/) { return ByteView(); };
    for (std::uint64_t step = 0; step < steps; ++step) {
      const ByteView batch = collective.exchange(
          {}, nothing, [&](auto /*reports*/) { return ByteView(tape.batches[step]); });
      if (collective.rank() == 0) {
        analysis.begin_step(batch);
        analysis.plan(share(shape, grid, 0));
      }
      collective.exchange({}, nothing, nothing);
      if (collective.rank() == 0) tallies.add(job.take_tally());
    }
  });
  tallies.print("reader", tape);
  std::size_t connections = 0;
  for (std::uint64_t rank = 0; rank < volume(grid); ++rank)
    connections += analysis.plan(share(shape, grid, rank));
  fmt::print("  data connections in all: {}\n", connections);
}

void simulate(const Dims& writers, const Dims& readers, bool changes) {
  fmt::print("{} writers, {} readers, a layout that {}\n", volume(writers), volume(readers),
             changes ? "changes in each step" : "stays");
  const Log log("scale");
  const Dims shape{writers[0] * edge, writers[1] * edge, writers[2] * edge};
  Tape tape;
  write(shape, writers, changes, tape, log);
  read(shape, readers, volume(writers), tape, log);
}

}  // namespace
}  // namespace sluice::benchmark

int main() try {
  using sluice::benchmark::simulate;
  for (const bool changes : {false, true}) {
    simulate({25, 20, 2}, {10, 10, 1}, changes);
    simulate({25, 20, 20}, {10, 10, 10}, changes);
  }
  // Each reader gets a copy of the first announcement, and more of them would not fit one host.
  simulate({50, 50, 40}, {4, 4, 4}, /*changes=*/false);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
