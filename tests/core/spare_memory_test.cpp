#include "control/spare_memory.hpp"

#include <fstream>

#include "tests/core/support.hpp"

namespace sluice::test {
namespace {

class SpareMemoryTest : public testing::Test {
 protected:
  SpareMemoryTest() { write("proc/meminfo", "MemFree: 1 kB\nMemAvailable:    1000 kB\n"); }

  void write(const std::string& name, std::string_view text) const {
    const std::filesystem::path file = root_.path() / name;
    create_directories(file.parent_path());
    ASSERT_TRUE(std::ofstream(file) << text);
  }
  [[nodiscard]] control::SpareMemory spare() const { return control::spare_memory(root_.path()); }

 private:
  ScratchFolder root_;
};

TEST_F(SpareMemoryTest, IsTheHostsWhereNoGroupHasLess) {
  EXPECT_EQ(spare().bytes, 1'024'000);
  write("proc/self/cgroup", "0::/job/task\n");
  write("sys/fs/cgroup/job/task/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "2000000\n");
  EXPECT_EQ(spare().bound, "the host has 1024000 bytes available");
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

}  // namespace
}  // namespace sluice::test
