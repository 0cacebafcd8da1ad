// Whole streams over the stand-in: when the rdma plane fails, the stream goes on, and says why.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <numeric>
#include <sluice/sluice.hpp>

#include "tests/dataplane/rdma/stand_in.hpp"
#include "tests/dataplane/rdma/support.hpp"

namespace sluice::test {
namespace {

constexpr std::uint64_t steps = 8;
constexpr std::uint64_t elements = 2 * MiB;

struct Outcome {
  Route route;
  std::string log;

  [[nodiscard]] std::ptrdiff_t lines() const { return std::ranges::count(log, '\n'); }
};

void write_steps(const std::string& name, const Options& options) {
  Writer writer(name, options);
  for (std::uint32_t step = 0; step < steps; ++step) {
    writer.begin_step();
    const std::span data = writer.allocate<std::uint32_t>("data", {elements}, {{0}, {elements}});
    std::iota(data.begin(), data.end(), step << 24);
    writer.end_step();
  }
  writer.close();
}

// Every element of every step must arrive. `before_read` is given each step's number.
Outcome stream(
    const std::function<void(std::uint64_t)>& before_read = [](std::uint64_t) {},
    const char* peer_timeout = "30", const char* planes = "rdma,sockets") {
  const std::string name = testing::TempDir() + "rdma-stream-" + std::to_string(getpid());
  const Options options{{"DataTransport", planes},
                        {"QueueLimit", "1"},
                        {"NetworkInterface", "lo"},
                        {"PeerTimeoutSecs", peer_timeout}};
  testing::internal::CaptureStderr();
  std::future<void> writer = std::async(std::launch::async, write_steps, name, options);
  Reader reader(name, options);
  std::uint32_t step = 0;
  for (; reader.begin_step() == StepStatus::ok; ++step) {
    before_read(step);
    std::vector<std::uint32_t> data(elements);
    reader.get<std::uint32_t>("data", {{0}, {elements}}, data);
    reader.end_step();
    std::uint32_t expected = step << 24;
    EXPECT_TRUE(std::ranges::all_of(data, [&](std::uint32_t value) { return value == expected++; }))
        << "in step " << step;
  }
  reader.close();
  writer.get();
  EXPECT_EQ(step, steps);
  return {reader.routes().at(0), testing::internal::GetCapturedStderr()};
}

TEST(Stream, TakesTheFabricWithoutAWord) {
  const StandIn stand_in({pose_as("cxi")});
  const Outcome outcome = stream();
  EXPECT_EQ(outcome.route.plane, "rdma");
  EXPECT_TRUE(mentions(outcome.route.detail, {"cxi on cxi0"}));
  EXPECT_EQ(outcome.log, "");
}

TEST(Stream, WithoutADeviceFallsBackWithoutAWord) {
  const StandIn stand_in({});
  const Outcome outcome = stream();
  EXPECT_EQ(outcome.route.plane, "sockets");
  EXPECT_TRUE(mentions(outcome.route.passed_over.at(0).second, {"no RDMA device"}));
  EXPECT_EQ(outcome.log, "");
}

TEST(Stream, FailsOverInMidStep) {
  for (const auto& [fate, timeout, cause] : {std::tuple(Fate::failed, "30", "Input/output error"),
                                             std::tuple(Fate::lost, "3", "no answer for")}) {
    StandIn stand_in({pose_as("verbs;ofi_rxm")});
    int reads_in_step = 0;
    const Fate bad = fate;
    const Outcome outcome = stream(
        [&](std::uint64_t step) {
          if (step == 1)
            stand_in.decide_fates(
                [&](const PostedRead&) { return ++reads_in_step > 5 ? bad : Fate::delivered; });
        },
        timeout);
    EXPECT_GT(reads_in_step, 5);
    EXPECT_EQ(outcome.route.plane, "sockets");
    EXPECT_EQ(outcome.lines(), 1) << outcome.log;
    EXPECT_TRUE(mentions(outcome.log, {"rdma", "sockets", cause}));
  }
}

TEST(Stream, RegistersNothingInASteadyStep) {
  const StandIn stand_in({pose_as("verbs;ofi_rxm")});
  std::vector<std::size_t> registrations;
  stream([&](std::uint64_t) { registrations.push_back(stand_in.tally().registrations); });
  EXPECT_GT(registrations.back(), 0U);
  EXPECT_EQ(registrations.back(), registrations.at(steps / 2));
}

TEST(Stream, OfOneHostLeavesTheFabricAlone) {
  const StandIn stand_in({pose_as("cxi")});
  EXPECT_EQ(stream([](std::uint64_t) {}, "30", "shm,rdma,sockets").route.plane, "shm");
  EXPECT_TRUE(stand_in.tally().progress_hints.empty()) << "libfabric was asked";
}

TEST(Stream, IsStripedOverRailsAndOutlivesOne) {
  StandIn stand_in({pose_as("verbs;ofi_rxm", "a"), pose_as("verbs;ofi_rxm", "b")});
  std::map<std::string, std::size_t> bytes;
  std::atomic<bool> is_cut = false;
  stand_in.decide_fates([&](const PostedRead& read) {
    bytes[read.target_domain] += read.length;
    return is_cut && read.target_domain == "b" ? Fate::failed : Fate::delivered;
  });
  const Outcome outcome = stream([&](std::uint64_t step) { is_cut = step >= steps / 2; });
  EXPECT_GT(bytes["b"], MiB);
  EXPECT_EQ(outcome.route.plane, "rdma");
  EXPECT_EQ(outcome.lines(), 1) << outcome.log;
  EXPECT_TRUE(mentions(outcome.log, {"rail", "Input/output error"}));
}

TEST(Stream, ExplainsTheLockedMemoryLimitAndFallsBack) {
  lower_locked_memory_limit();
  Device device = pose_as("verbs;ofi_rxm");
  device.lockable_bytes = 4 * MiB;  // Enough for the set-up, and not for a step.
  const StandIn stand_in({device});
  EXPECT_TRUE(mentions(stream().log, {"fi_mr_reg", "allows 64 KiB", "ulimit -l unlimited"}));
}

}  // namespace
}  // namespace sluice::test
