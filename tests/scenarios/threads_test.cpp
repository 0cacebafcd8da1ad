// Streams side by side in one process, and threads that meet in one stream.
#include <algorithm>
#include <mutex>

#include "tests/scenarios/fixture.hpp"

namespace sluice::test {
namespace {

class Threads : public OnEachPlane<Streams> {
 protected:
  using Steps = std::vector<std::uint64_t>;

  Job writing(const std::string& stem, int ranks) {
    return {ranks, [=, this](int rank, const std::shared_ptr<Cohort>& cohort) {
              Writer writer(name(stem), options, cohort);
              const Box mine = slab(shape, rank, ranks);
              while (writer.step() < steps) {
                writer.begin_step();
                fill_pattern(writer.step(), shape, mine, writer.allocate<Word>(stem, shape, mine));
                writer.end_step();
                EXPECT_LE(writer.staged_bytes(), 2 * volume(shape) * sizeof(Word));
              }
              writer.close();
              EXPECT_EQ(writer.counts().queued, steps);
            }};
  }

  // A reader that stops early is destroyed with a step in hand.
  Job reading(const std::string& stem, int ranks, std::size_t most = SIZE_MAX) {
    return {ranks, [=, this](int rank, const std::shared_ptr<Cohort>& cohort) {
              Reader reader(name(stem), options, cohort);
              const Box mine = slab(shape, rank, ranks, 1);
              for (std::size_t done = 0; reader.begin_step() == StepStatus::ok; ++done) {
                if (done == most) return;
                std::vector<Word> data(volume(mine.count));
                reader.get<Word>(stem, mine, data);
                reader.end_step();
                verify_pattern(reader.step(), shape, mine, data);
                const std::scoped_lock lock(mutex_);
                if (rank == 0) read_.push_back(reader.step());
              }
              reader.close();
            }};
  }

  void expect_each_step_read(std::size_t times) {
    Steps expected(times * steps);
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = i / times;
    std::ranges::sort(read_);
    EXPECT_EQ(read_, expected);
  }

  // A reader that vanishes may take its last release with it, so that step is read again.
  void expect_no_step_lost() {
    std::ranges::sort(read_);
    read_.erase(std::unique(read_.begin(), read_.end()), read_.end());
    expect_each_step_read(1);
  }

  static constexpr std::uint64_t steps = 100;
  const Dims shape{48, 64};

 private:
  std::mutex mutex_;
  Steps read_;
};

TEST_P(Threads, ThreeStreamsAtOnce) {
  run({writing("a", 1), writing("b", 2), writing("c", 1), reading("a", 2), reading("b", 1),
       reading("c", 1)});
  expect_each_step_read(3);
}

TEST_P(Threads, ThreeReadersOfOneStream) {
  options.set("RendezvousReaderCount", "3");
  run({writing("a", 2), reading("a", 1), reading("a", 2), reading("a", 1)});
  expect_each_step_read(3);
}

TEST_P(Threads, ReadersVanishUnderRoundRobin) {
  options.set("RendezvousReaderCount", "3").set("StepDistributionMode", "RoundRobin");
  run({writing("a", 2), reading("a", 1), reading("a", 1, 5), reading("a", 1, 0)});
  expect_no_step_lost();
}

TEST_P(Threads, AnObserverLooksOnThroughout) {
  const RankMain observe_and_read = [&](int, const std::shared_ptr<Cohort>&) {
    Observer observer(name("a"), options);
    EXPECT_EQ(observer.status().state, WriterState::waiting_for_readers);
    const RankMain observe = [&](int, const std::shared_ptr<Cohort>&) {
      while (observer.contents().state != WriterState::closed)
        EXPECT_LE(observer.status().queue_depth, 2);
    };
    run({{1, observe}, reading("a", 1)});
    EXPECT_EQ(observer.status().counts.queued, steps);
  };
  run({writing("a", 1), {1, observe_and_read}});
  expect_each_step_read(1);
}

ON_EACH_PLANE(Threads);

using Interrupts = Pair;

TEST_F(Interrupts, ALoneReaderCanRepeatBeginStep) {
  {
    const InterruptScope scope([] { return true; });
    EXPECT_FAILS(interrupted, "heat", reader->begin_step());
  }
  put_pattern("field", {3}, {{0}, {3}});
  deliver();
  expect_pattern("field", {{0}, {3}});
}

TEST_F(Interrupts, EndAnOpenAndAFullQueuesWait) {
  writer->end_step();
  writer->begin_step();
  writer->end_step();
  writer->begin_step();
  const InterruptScope scope([] { return true; });
  EXPECT_FAILS(interrupted, "heat", writer->end_step());
  options.set("RendezvousReaderCount", "1").set("OpenTimeoutSecs", "-1");
  EXPECT_FAILS(interrupted, "unread", Writer(name("unread"), options));
  EXPECT_FAILS(interrupted, "unwritten", Reader(name("unwritten"), options));
}

}  // namespace
}  // namespace sluice::test
