// Reading ahead: the right bytes whatever was guessed, and guesses that follow the program.
#include <random>

#include "tests/scenarios/fixture.hpp"

namespace sluice::test {
namespace {

std::uint64_t bytes_read_ahead(const Reader& reader) {
  std::uint64_t bytes = 0;
  for (const Route& route : reader.routes()) bytes += route.bytes_read_ahead;
  return bytes;
}

// The writer has published all its steps before the reader begins the first.
class ReadingAhead : public Streams {
 protected:
  static constexpr std::uint64_t steps = 40;

  ReadingAhead() {
    options.set("DataTransport", "sockets").set("ReadAhead", "true").set("QueueLimit", "0");
    options.set("RendezvousReaderCount", "0").set("RequiredReaderCount", "1");
  }

  // Two variables, in three blocks each.
  void publish(const std::function<Dims(std::uint64_t step)>& shape_of) {
    writer.emplace(name(), options);
    for (std::uint64_t step = 0; step < steps; ++step) {
      const Dims shape = shape_of(step);
      writer->begin_step();
      for (const char* variable : {"a", "b"})
        for (const int part : {2, 0, 1})
          writer->put<Word>(variable, shape, slab(shape, part, 3),
                            pattern(step, shape, slab(shape, part, 3)));
      writer->end_step();
    }
    reader.emplace(name(), options);
  }

  // Returns the share of the bytes that were read ahead.
  double read_all(const std::function<void()>& read_step) {
    for (std::uint64_t step = 0; step < steps; ++step) {
      EXPECT_EQ(reader->begin_step(), StepStatus::ok);
      EXPECT_EQ(reader->step(), step);
      read_step();
      reader->end_step();
    }
    return double(bytes_read_ahead(*reader)) / double(reader->routes().at(0).bytes);
  }

  void expect(const char* variable, const Box& box) {
    std::vector<Word> data(volume(box.count));
    reader->get<Word>(variable, box, data);
    reader->wait();
    verify_pattern(reader->step(), shape(), box, data);
  }
  [[nodiscard]] Dims shape() const { return reader->variable("a").shape; }
  [[nodiscard]] Box all() const { return {Dims(shape().size()), shape()}; }

  static Dims steady(std::uint64_t /*step*/) { return {60, 40}; }
  static Dims changing(std::uint64_t step) { return {60 + step * 7919 % 31, 40}; }

  std::optional<Writer> writer;
  std::optional<Reader> reader;
};

TEST_F(ReadingAhead, ForeseesASteadyReader) {
  publish(steady);
  EXPECT_GT(read_all([&] {
              expect("a", {{5, 7}, {50, 11}});
              expect("b", all());
            }),
            0.9);
}

TEST_F(ReadingAhead, ForeseesAllOfAVariableWhoseLengthChanges) {
  publish(changing);
  EXPECT_GT(read_all([&] { expect("a", {{0, 3}, {shape()[0], 2}}); }), 0.9);
}

TEST_F(ReadingAhead, ForeseesBlocksAndViews) {
  publish(changing);
  EXPECT_GT(read_all([&] {
              for (const std::size_t block : {0, 2}) {
                const std::span<const Word> view = reader->view<Word>("b", block);
                const Box& box = reader->variable("b").blocks[block].box;
                verify_pattern(reader->step(), shape(), box, std::vector(view.begin(), view.end()));
              }
            }),
            0.9);
}

TEST_F(ReadingAhead, DeliversIntoAnyMemoryLayout) {
  publish(steady);
  EXPECT_GT(
      read_all([&] {
        // Row-major in even steps, and column-major in odd ones.
        const std::array<std::int64_t, 2> strides =
            reader->step() % 2 == 0 ? std::array<std::int64_t, 2>{40 * sizeof(Word), sizeof(Word)}
                                    : std::array<std::int64_t, 2>{sizeof(Word), 60 * sizeof(Word)};
        const Box box = all();
        std::vector<Word> data(volume(box.count));
        reader->get({.name = "a",
                     .type = type_of<Word>,
                     .start = box.start,
                     .count = box.count,
                     .memory = {strides}},
                    std::as_writable_bytes(std::span(data)));
        reader->wait();
        const std::vector<Word> expected = pattern(reader->step(), shape(), box);
        for (std::size_t i = 0; i < expected.size(); ++i)
          ASSERT_EQ(data[(i / 40 * strides[0] + i % 40 * strides[1]) / sizeof(Word)], expected[i]);
      }),
      0.9);
}

TEST_F(ReadingAhead, ABufferIsTouchedOnlyInWait) {
  publish(steady);
  read_all([&] {
    expect("b", all());
    std::vector<Word> data(volume(shape()));
    reader->get<Word>("a", all(), data);
    EXPECT_EQ(data, std::vector<Word>(data.size()));
    reader->wait();
    verify_pattern(reader->step(), shape(), all(), data);
  });
}

TEST_F(ReadingAhead, AReaderThatChangesItsMindGetsTheRightBytes) {
  publish(changing);
  std::mt19937 random(1);
  read_all([&] {
    if (reader->step() % 8 < 5) expect("a", all());
    if (random() % 2 == 0) expect("b", {{random() % 2, 0}, {58, 40}});
  });
}

TEST_F(ReadingAhead, KeepsWithinItsMemory) {
  options.set("ReadAheadMemoryLimit", std::to_string(60 * 40 * sizeof(Word) - 1));
  publish(steady);
  read_all([&] {
    expect("a", all());
    expect("b", {{0, 0}, {1, 40}});
  });
  EXPECT_GT(bytes_read_ahead(*reader), 0);
  EXPECT_LE(bytes_read_ahead(*reader), steps * 40 * sizeof(Word));
}

TEST_F(ReadingAhead, AddsNoCopyOnOneHostOrWhenOff) {
  for (const char* mode : {"auto", "false"}) {
    options.set("ReadAhead", mode);
    reader.reset();
    writer.reset();
    publish(steady);
    EXPECT_EQ(read_all([&] {
                expect("a", all());
                expect("b", all());
              }),
              0);
  }
}

TEST_F(ReadingAhead, StepsThatWereOnlyReadAheadGoToTheNextReader) {
  options.set("StepDistributionMode", "RoundRobin");
  publish(steady);
  for (std::uint64_t step = 0; step < steps; ++step) {
    if (step == 10) {
      EXPECT_GT(bytes_read_ahead(*reader), 0);
      reader->close();
      reader.emplace(name(), options);
    }
    ASSERT_EQ(reader->begin_step(), StepStatus::ok);
    EXPECT_EQ(reader->step(), step);
    expect("a", all());
    reader->end_step();
  }
}

TEST_F(ReadingAhead, AWritersEndIsNoticedThoughStepsAreInHand) {
  publish(steady);
  for (int step = 0; step < 10; ++step) {
    reader->begin_step();
    expect("a", all());
    reader->end_step();
  }
  writer.reset();
  EXPECT_FAILS(peer_lost, "", [&] {
    while (reader->begin_step() == StepStatus::ok) {
      expect("a", all());
      reader->end_step();
    }
  }());
}

TEST_F(ReadingAhead, EachRankOfAJobForeseesItsShare) {
  options.set("QueueLimit", "8").set("RendezvousReaderCount", "1");
  const auto write = [&](int rank, const std::shared_ptr<Cohort>& cohort) {
    Writer own(name(), options, cohort);
    for (std::uint64_t step = 0; step < steps; ++step) {
      const Box box = slab(changing(step), rank, 3);
      own.begin_step();
      for (const char* variable : {"a", "b"})
        own.put<Word>(variable, changing(step), box, pattern(step, changing(step), box));
      own.end_step();
    }
    own.close();
  };
  const auto read = [&](int rank, const std::shared_ptr<Cohort>& cohort) {
    Reader own(name(), options, cohort);
    std::uint64_t bytes = 0;
    for (; own.begin_step() == StepStatus::ok; own.end_step())
      for (const char* variable : {"a", "b"}) {
        const Box box = slab(changing(own.step()), rank, 2);
        std::vector<Word> data(volume(box.count));
        own.get<Word>(variable, box, data);
        own.wait();
        verify_pattern(own.step(), changing(own.step()), box, data);
        bytes += std::span(data).size_bytes();
      }
    own.close();
    EXPECT_EQ(own.step(), steps - 1);
    EXPECT_GT(bytes_read_ahead(own), bytes * 9 / 10);
  };
  run({{3, write}, {2, read}});
}

}  // namespace
}  // namespace sluice::test
