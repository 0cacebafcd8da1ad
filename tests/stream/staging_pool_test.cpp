#include "stream/writer/staging_pool.hpp"

#include <fstream>

#include "runtime/log.hpp"
#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

class PoolTest : public testing::Test {
 protected:
  // Stages one step of these blocks, and frees the one before.
  std::byte* step(std::initializer_list<std::uint64_t> blocks, bool free_previous = true) {
    std::byte* first = nullptr;
    for (const std::uint64_t bytes : blocks) {
      std::byte* address = pool_.take({bytes}).address;
      if (first == nullptr) first = address;
    }
    chunks_ = pool_.chunks().size();
    pool_.stamp(steps_);
    pool_.commit(steps_, 0);
    if (free_previous && steps_ > 0) pool_.free(steps_ - 1, /*retire=*/false);
    pool_.trim();
    ++steps_;
    return first;
  }

  [[nodiscard]] std::uint64_t pool_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [number, region] : changes_.added)
      bytes += wire::trusted<wire::Region>(region).size();
    return bytes;
  }
  [[nodiscard]] std::size_t regions_made() const {
    return changes_.added.size() + changes_.dropped.size();
  }

  ScopedVariable planes_{"SLUICE_PLUGIN_PATH", SLUICE_PLANE_DIR};
  Log log_{"test"};
  stream::DataServer server_{
      stream::parse_settings({{"DataTransport", "shm"}, {"NetworkInterface", "lo"}}),
      {SLUICE_ROLE_WRITER, 0, {}},
      log_};
  stream::RegionChanges changes_;
  stream::StagingPool pool_{server_, 0, changes_};
  std::uint64_t steps_ = 0;
  std::size_t chunks_ = 0;
};

TEST_F(PoolTest, SteadyStepsTakeOneChunkAndMakeNoRegion) {
  for (int i = 0; i < 3; ++i) step({100, 3 * MiB, 20 * MiB, 1});
  const std::size_t made = regions_made();
  for (int i = 0; i < 200; ++i) step({100, 3 * MiB, 20 * MiB, 1});
  EXPECT_EQ(regions_made(), made);
  EXPECT_EQ(chunks_, 1);
}

TEST_F(PoolTest, StepsWhoseSizesWanderShareRegions) {
  for (std::uint64_t i = 0; i < 300; ++i) step({4 * MiB + i * 7919 % 400 * 1024});
  EXPECT_LT(regions_made(), 10);
}

TEST_F(PoolTest, LargeStepsThatGrowSlowlyMakeFewRegions) {
  for (std::uint64_t i = 0; i < 60; ++i) step({(60 + i / 2) * MiB + i});
  EXPECT_LT(regions_made(), 14);
}

TEST_F(PoolTest, ASteadyBlockKeepsItsPlaceBehindOneThatChanges) {
  std::optional<stream::StagingPlace> place;
  int moves = 0;
  for (std::uint64_t i = 0; i < 200; ++i) {
    const stream::StagingSpan changing = pool_.take({100'000 + i * 7919 % 20'000});
    const stream::StagingSpan steady = pool_.take({.bytes = 1000, .last_place = place});
    EXPECT_TRUE(steady.place.chunk > changing.place.chunk ||
                steady.address >= changing.address + 100'000 + i * 7919 % 20'000);
    moves += std::exchange(place, steady.place) != steady.place ? 1 : 0;
    step({});
  }
  EXPECT_LT(moves, 8);
}

TEST_F(PoolTest, KnowsWhoseChunksItReuses) {
  for (int i = 0; i < 6; ++i) step({MiB});
  pool_.take({MiB});
  EXPECT_TRUE(pool_.has_chunks_of(4));
  EXPECT_FALSE(pool_.has_chunks_of(5));
  pool_.take({8 * MiB});
  EXPECT_FALSE(pool_.has_chunks_of(4));
  pool_.discard();
  EXPECT_FALSE(pool_.has_chunks_of(5)) << "that one had some";
}

TEST_F(PoolTest, ShrinksAfterOneLargeStep) {
  step({MiB});
  step({128 * MiB});
  EXPECT_GT(pool_bytes(), 128 * MiB);
  for (int i = 0; i < 4; ++i) step({MiB});
  EXPECT_LT(pool_bytes(), 16 * MiB);
}

TEST_F(PoolTest, ALongQueueOfSmallStepsNeedsFewDescriptors) {
  std::set<std::byte*> addresses;
  for (int i = 0; i < 5000; ++i) addresses.insert(step({1000}, /*free_previous=*/false));
  EXPECT_EQ(addresses.size(), 5000);
  EXPECT_LT(regions_made(), 30);
}

TEST_F(PoolTest, ARetiredRegionsAddressesStayReserved) {
  const auto retired = reinterpret_cast<std::uintptr_t>(step({MiB}));
  pool_.free(0, /*retire=*/true);
  EXPECT_THAT(changes_.dropped, testing::ElementsAre(1));
  step({MiB}, /*free_previous=*/false);

  std::ifstream maps("/proc/self/maps");
  std::string permissions;
  for (std::string line; std::getline(maps, line);) {
    const std::size_t dash = line.find('-');
    if (std::stoull(line, nullptr, 16) <= retired &&
        retired < std::stoull(line.substr(dash + 1), nullptr, 16))
      permissions = line.substr(line.find(' ') + 1, 4);
  }
  EXPECT_EQ(permissions, "---p");
}

TEST_F(PoolTest, RefusesMoreThanTheHostHas) {
  EXPECT_TRUE(fails_with(ErrorCode::resource_exhausted, "bytes available",
                         [&] { pool_.take({1ULL << 50}); }));
  EXPECT_NE(step({MiB}), nullptr);
}

}  // namespace
}  // namespace sluice::test
