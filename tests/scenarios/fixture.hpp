// Streams whose two sides live in this process. Ranks are threads.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <sluice/sluice.hpp>

#include "tests/support/pattern.hpp"

namespace sluice::test {

using RankMain = std::function<void(int rank, const std::shared_ptr<Cohort>&)>;

struct Job {
  int ranks;
  RankMain main;
};

// Runs all ranks of all jobs at once. An exception that leaves one fails the test.
void run(const std::vector<Job>& jobs);

testing::AssertionResult fails_with(ErrorCode code, std::string_view mention,
                                    const std::function<void()>& call);

#define EXPECT_FAILS(code, mention, ...) \
  EXPECT_TRUE(fails_with(ErrorCode::code, mention, [&] { (void)(__VA_ARGS__); }))

class Streams : public testing::Test {
 protected:
  Streams();
  ~Streams() override;

  [[nodiscard]] std::string name(const std::string& stem = "heat") const;

  Options options{{"DataTransport", "shm"}, {"NetworkInterface", "lo"}};

 private:
  std::filesystem::path folder_;
};

// A lone writer, in its first step, and a lone reader. The test's thread drives both.
class Pair : public Streams {
 protected:
  void SetUp() override;

  // Ends the writer's step, and begins it on the reader.
  void deliver();
  // Ends the reader's step, and begins the writer's next.
  void next_step();

  void put_pattern(std::string_view variable, const Dims& shape, const Box& box);
  void expect_pattern(std::string_view variable, const Box& box);

  template <class T>
  std::vector<T> fetch(std::string_view variable, const Box& box) {
    std::vector<T> data(volume(box.count));
    reader->get<T>(variable, box, data);
    reader->wait();
    return data;
  }

  template <class T>
  std::vector<T> viewed(std::string_view variable, std::size_t block) {
    const std::span<const T> data = reader->view<T>(variable, block);
    return {data.begin(), data.end()};
  }

  std::unique_ptr<Writer> writer;
  std::unique_ptr<Reader> reader;
};

// Runs a fixture's tests on a plane that maps the writer's memory, and on one that does not.
template <class Fixture>
class OnEachPlane : public Fixture, public testing::WithParamInterface<std::string> {
 protected:
  OnEachPlane() {
    this->options.set("DataTransport", GetParam());
    this->options.set("ControlRing", GetParam() == "shm" ? "true" : "false");
  }
};

#define ON_EACH_PLANE(suite)                                           \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("shm", "sockets"), \
                           [](const auto& plane) { return plane.param; })

}  // namespace sluice::test
