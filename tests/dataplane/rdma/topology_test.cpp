// The choice among a host's NICs, by what sysfs says of them. On the stand-in.
#include <filesystem>
#include <fstream>

#include "tests/dataplane/rdma/stand_in.hpp"
#include "tests/dataplane/rdma/support.hpp"

namespace sluice::test {
namespace {

// Two NUMA nodes. This process runs on the second.
class Topology : public testing::Test {
 protected:
  Topology() {
    write("devices/system/node/online", "0-1");
    write("devices/system/node/node0/distance", "10 32");
    write("devices/system/node/node1/distance", "32 10");
    write("devices/system/node/node1/cpulist", "0,1-8191");
  }
  ~Topology() override { std::filesystem::remove_all(root_); }

  Device nic(const std::string& name, int node, const std::string& rate = "200 Gb/sec (4X HDR)",
             const std::string& layer = "InfiniBand") {
    const std::string folder = "class/infiniband/" + name;
    write(folder + "/device/numa_node", std::to_string(node));
    write(folder + "/ports/1/state", "4: ACTIVE");
    write(folder + "/ports/1/rate", rate);
    write(folder + "/ports/1/link_layer", layer);
    Device device = pose_as("verbs;ofi_rxm", name);
    // libfabric 1 knows no rate beyond EDR.
    device.bits_per_second = layer == "InfiniBand" ? 0 : 25'000'000'000;
    return device;
  }

  static Names devices_of(std::uint32_t rank, std::uint32_t ranks) {
    conformance::PlaneWriter writer(rdma_plane({.host_rank = rank, .host_ranks = ranks}));
    Names names = subjects(findings_of(writer), SLUICE_FINDING_CHOSEN);
    for (std::string& name : names) name.erase(0, name.rfind(' ') + 1);
    return names;
  }

 private:
  void write(const std::string& path, const std::string& line) {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << line << '\n';
  }

  std::filesystem::path root_ = testing::TempDir() + "sysfs-" + std::to_string(getpid());
  Variables variables_{{"SYSFS_PATH", root_.c_str()}};
};

TEST_F(Topology, InfinibandNeverLosesToAManagementPort) {
  StandIn stand_in({nic("management", 1, "25 Gb/sec (1X EDR)", "Ethernet"), nic("hdr", 0)});
  EXPECT_EQ(devices_of(0, 1), Names{"hdr"});
  stand_in.offer({nic("roce", 1, "200 Gb/sec (4X HDR)", "Ethernet"), nic("hdr", 0)});
  EXPECT_EQ(devices_of(0, 1), Names{"hdr"});
}

TEST_F(Topology, RanksShareTheNearestNics) {
  const StandIn stand_in({nic("far0", 0), nic("far1", 0), nic("near0", 1), nic("near1", 1)});
  for (const auto& ranks_of_a_node : {std::array{4, 5, 6, 7}, std::array{1, 3, 5, 7}}) {
    Names taken;
    for (const int rank : ranks_of_a_node) taken.push_back(devices_of(rank, 8).at(0));
    std::ranges::sort(taken);
    EXPECT_EQ(taken, (Names{"near0", "near0", "near1", "near1"}));
  }
}

TEST_F(Topology, FewRanksTakeSeveralNicsEach) {
  const StandIn stand_in({nic("far0", 0), nic("far1", 0), nic("near0", 1), nic("near1", 1)});
  EXPECT_EQ(devices_of(0, 2), (Names{"near0", "near1"}));
  EXPECT_EQ(devices_of(0, 1), (Names{"near0", "near1", "far0", "far1"}));
  const TestSubject subject = rdma_plane({.host_ranks = 1});
  const std::vector<Finding> findings = host::survey(subject.plugin, subject.config);
  EXPECT_TRUE(mentions(said_of(findings, "verbs;ofi_rxm on far0"), {"200 Gb/s", "distance 32"}));
  EXPECT_TRUE(mentions(said_of(findings, "rails"), {"near0, near1, far0, far1"}));
}

}  // namespace
}  // namespace sluice::test
