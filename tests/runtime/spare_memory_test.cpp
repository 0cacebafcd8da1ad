#include "runtime/spare_memory.hpp"

#include <fstream>

#include "base/bytes.hpp"
#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

class SpareMemoryTest : public testing::Test {
 protected:
  SpareMemoryTest() { write("proc/meminfo", "MemTotal: 3000 kB\nMemAvailable:    1000 kB\n"); }

  void write(const std::string& name, std::string_view text) const {
    const std::filesystem::path file = root_.path() / name;
    create_directories(file.parent_path());
    ASSERT_TRUE(std::ofstream(file) << text);
  }
  [[nodiscard]] SpareMemory spare() const { return spare_memory(root_.path()); }

 private:
  ScratchFolder root_;
};

TEST_F(SpareMemoryTest, IsTheHostsWhereNoGroupHasLess) {
  EXPECT_EQ(spare().bytes, 1'024'000);
  EXPECT_EQ(spare().capacity, 3'072'000);
  write("proc/self/cgroup", "0::/job/task\n");
  write("sys/fs/cgroup/job/task/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "2000000\n");
  EXPECT_EQ(spare().bound, "the host has 1024000 bytes available");
  EXPECT_EQ(spare().capacity, 2'000'000);
}

TEST_F(SpareMemoryTest, HeedsTheJobAboveTheTaskAndCountsCacheAsFree) {
  write("proc/self/cgroup", "0::/job/task\n");
  write("sys/fs/cgroup/job/task/memory.max", "800000\n");
  write("sys/fs/cgroup/job/memory.max", "900000\n");
  write("sys/fs/cgroup/job/memory.stat", "anon 500000\nfile 390000\nshmem 100000\n");
  EXPECT_EQ(spare().bytes, 300'000);
  EXPECT_THAT(spare().bound, testing::HasSubstr("limit of 900000"));
  EXPECT_THAT(spare().bound, testing::EndsWith("cgroup/job/memory.max)"));
}

TEST_F(SpareMemoryTest, ReadsTheFirstVersionOfControlGroups) {
  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/slurm/job_7\n0::/\n");
  write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
  write("sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "500000\n");
  write("sys/fs/cgroup/memory/slurm/job_7/memory.stat",
        "rss 1\ntotal_rss 70000\ntotal_shmem 30000");
  EXPECT_EQ(spare().bytes, 400'000);
}

TEST_F(SpareMemoryTest, FindsAContainersLimitAtTheTopAndNeverWrapsAround) {
  write("proc/self/cgroup", "0::/\n");
  write("sys/fs/cgroup/memory.max", "4096\n");
  write("sys/fs/cgroup/memory.stat", "anon 8192\n");
  EXPECT_EQ(spare().bytes, 0);
}

// A job's memory, of which each rank takes what its guard allows. All look before any takes.
class MemoryGuardTest : public testing::Test {
 protected:
  static constexpr std::uint64_t limit = 1024 * MiB;

  // Gives the number of ranks that got all they wanted. The others give back what they had.
  std::size_t take_together(const std::vector<std::uint64_t>& wanted) {
    const MemoryGuard guard(wanted.size(), [this] {
      return SpareMemory{limit - used_, "a limit", limit};
    });
    std::map<std::size_t, std::uint64_t> left;
    for (const std::uint64_t bytes : wanted) left.emplace(left.size(), bytes);
    while (std::ranges::any_of(left, [](const auto& rank) { return rank.second > 0; })) {
      std::uint64_t taken = 0;
      std::uint64_t given_back = 0;
      for (auto rank = left.begin(); rank != left.end();) try {
          const std::uint64_t slice = guard.next_slice(rank->second, "put");
          taken += slice;
          (rank++)->second -= slice;
        } catch (const Error& error) {
          EXPECT_EQ(error.code(), ErrorCode::resource_exhausted);
          given_back += wanted[rank->first] - rank->second;
          rank = left.erase(rank);
        }
      used_ += taken;
      EXPECT_LE(used_, limit);
      used_ = std::min(used_, limit) - given_back;
    }
    return left.size();
  }

 private:
  std::uint64_t used_ = 0;
};

TEST_F(MemoryGuardTest, StopsRanksThatEachWouldFitAlone) {
  EXPECT_LT(take_together(std::vector(8, 200 * MiB)), 8);
}

TEST_F(MemoryGuardTest, LetsRanksThroughThatFitTogether) {
  EXPECT_EQ(take_together(std::vector(8, 120 * MiB)), 8);
}

TEST_F(MemoryGuardTest, LetsOneRankTakeMostOfIt) {
  EXPECT_EQ(take_together({900 * MiB, 2 * MiB, 2 * MiB, 2 * MiB}), 4);
}

}  // namespace
}  // namespace sluice::test
