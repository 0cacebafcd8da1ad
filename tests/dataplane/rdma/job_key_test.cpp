// Two jobs that were launched separately, each with its own environment. On the stand-in.
#include "tests/dataplane/rdma/stand_in.hpp"
#include "tests/dataplane/rdma/support.hpp"

namespace sluice::test {
namespace {

using Environment = std::initializer_list<std::pair<const char*, const char*>>;

// The reader's failure to connect. A connection must give the right bytes.
std::optional<Failure> meet(
    const Environment& writers, const Environment& readers,
    const std::function<void()>& change_host = [] {}) {
  std::optional<Variables> variables(writers);
  conformance::PlaneWriter writer(rdma_plane());
  const conformance::TestRegion& region = writer.expose(KiB);
  variables.emplace(readers);
  change_host();
  conformance::PlaneReader reader(rdma_plane());
  return conformance::failure_of(
      [&] { reader.fetch(reader.connect(writer.address()), region, all_of(region)); });
}

Device slingshot(const std::string& name, std::uint32_t service) {
  Device device = pose_as("cxi", name);
  device.slingshot_service = service;
  return device;
}

TEST(JobKey, SlingshotUsesTheJobsVniAndEachDevicesService) {
  StandIn stand_in({slingshot("cxi1", 6)});
  const auto failure =
      meet({{"SLINGSHOT_VNIS", "10,77"},
            {"SLINGSHOT_DEVICES", "cxi0,cxi1"},
            {"SLINGSHOT_SVC_IDS", "5,6"}},
           {{"SLINGSHOT_VNIS", "11,77"}, {"SLINGSHOT_DEVICES", "cxi2"}, {"SLINGSHOT_SVC_IDS", "9"}},
           [&] {
             stand_in.offer({slingshot("cxi0", 1), slingshot("cxi2", 9)});
           });
  EXPECT_FALSE(failure) << failure->what();
  EXPECT_EQ(stand_in.tally().slingshot_keys,
            (Names{"cxi1 service 6 vni 77", "cxi2 service 9 vni 77"}));
}

TEST(JobKey, SlingshotWithoutASharedVniNamesTheLauncherFlag) {
  const StandIn stand_in({slingshot("cxi0", 5)});
  const Variables host{{"SLINGSHOT_DEVICES", "cxi0"}, {"SLINGSHOT_SVC_IDS", "5"}};
  EXPECT_TRUE(failed_with(meet({{"SLINGSHOT_VNIS", "10"}}, {{"SLINGSHOT_VNIS", "11"}}),
                          SLUICE_FAILED, {"writer has 10", "has 11", "srun --network=job_vni"}));
  EXPECT_TRUE(failed_with(meet({}, {{"SLINGSHOT_VNIS", "11"}}), SLUICE_FAILED, {"has none"}));
  EXPECT_FALSE(meet({{"SLINGSHOT_VNIS", "10"}}, {{"SLINGSHOT_VNIS", "10"}})) << "one MPMD step";
  const Variables broken{{"SLINGSHOT_VNIS", "70000"}};
  EXPECT_TRUE(
      failed_with(failure_to_open(rdma_plane()), SLUICE_FAILED, {"SLINGSHOT_VNIS", "70000"}));
}

TEST(JobKey, PsmJobsShareAUuidWhateverTheirLaunchersChose) {
  constexpr const char* launchers_key = "OMPI_MCA_orte_precondition_transports";
  for (const char* provider : {"psm2", "psm3"}) {
    const StandIn stand_in({pose_as(provider)});
    EXPECT_FALSE(meet({{launchers_key, "1-1"}}, {{launchers_key, "2-2"}})) << provider;
  }
}

TEST(JobKey, Psm3IsNotLetAbortOnAnOverriddenUuid) {
  const StandIn stand_in({pose_as("psm3")});
  EXPECT_FALSE(meet({{"FI_PSM3_UUID", "a"}}, {{"FI_PSM3_UUID", "a"}}));
  EXPECT_TRUE(failed_with(meet({{"FI_PSM3_UUID", "a"}}, {}), SLUICE_FAILED, {"FI_PSM3_UUID"}));
  EXPECT_TRUE(failed_with(meet({}, {{"FI_PSM3_UUID", "a"}}), SLUICE_FAILED, {"FI_PSM3_UUID"}));
}

TEST(JobKey, OpxJobsThatDifferAreToldWhatToExport) {
  StandIn stand_in({pose_as("opx")});
  EXPECT_FALSE(meet({{"SLURM_JOB_ID", "1"}}, {{"SLURM_JOB_ID", "2"}})) << "1.17 has one default";
  stand_in.pose_as_version(2, 6);
  EXPECT_TRUE(failed_with(meet({{"SLURM_JOB_ID", "1"}}, {{"SLURM_JOB_ID", "2"}}), SLUICE_FAILED,
                          {"export the same FI_OPX_UUID"}));
  EXPECT_FALSE(meet({{"SLURM_JOB_ID", "1"}, {"FI_OPX_UUID", "ab"}},
                    {{"SLURM_JOB_ID", "2"}, {"FI_OPX_UUID", "ab"}}));
  EXPECT_FALSE(meet({{"I_MPI_HYDRA_UUID", "1-1"}}, {{"I_MPI_HYDRA_UUID", "2-2"}}))
      << "opx ignores what is not hex";
}

TEST(JobKey, EfaTakesTheFabricThatServesStrangers) {
  Device direct = pose_as("efa");
  direct.fabric = "efa-direct";
  StandIn stand_in({direct, pose_as("efa")});
  stand_in.pose_as_version(2, 6);
  EXPECT_FALSE(meet({}, {}));
}

}  // namespace
}  // namespace sluice::test
