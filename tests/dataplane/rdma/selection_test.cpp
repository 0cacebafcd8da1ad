// Which device is chosen, and what is said about the others. On the stand-in.
#include <csignal>

#include "tests/dataplane/rdma/stand_in.hpp"
#include "tests/dataplane/rdma/support.hpp"

namespace sluice::test {
namespace {

constexpr const char* verbs = "verbs;ofi_rxm";

Device failing(const std::string& provider, const std::string& call, int error = FI_EIO) {
  Device device = pose_as(provider, "bad0");
  device.fabric = "bad";
  device.failing_call = call;
  device.error = error;
  return device;
}

TEST(Selection, RanksProvidersWhateverLibfabricsOrder) {
  std::vector<Device> devices;
  for (const char* provider :
       {"tcp", "ofi_rxd;verbs", "psm3", "psm2", "opx", verbs, "gni", "efa", "cxi"})
    devices.push_back(pose_as(provider, "d"));
  const StandIn stand_in(devices);
  const TestSubject subject = rdma_plane();
  EXPECT_EQ(subjects(host::survey(subject.plugin, subject.config), SLUICE_FINDING_CANDIDATE),
            (Names{"cxi on d", "efa on d", "gni on d", "verbs;ofi_rxm on d", "opx on d",
                   "psm2 on d", "psm3 on d", "ofi_rxd;verbs on d"}));
  EXPECT_EQ(stand_in.tally().registrations, 0U) << "a survey opens nothing";
  EXPECT_EQ(choice_of(subject), "cxi on d");
}

TEST(Selection, AsksWithAndWithoutAutomaticProgress) {
  const StandIn stand_in({pose_as(verbs), pose_as("cxi")});
  const TestSubject subject = rdma_plane();
  // Only one request finds cxi, and both find verbs.
  EXPECT_EQ(subjects(host::survey(subject.plugin, subject.config), SLUICE_FINDING_CANDIDATE),
            (Names{"cxi on cxi0", "verbs;ofi_rxm on mlx5_0"}));
  EXPECT_EQ(stand_in.tally().progress_hints, (std::vector{FI_PROGRESS_UNSPEC, FI_PROGRESS_AUTO}));
}

TEST(Selection, UsesSoftwareOnlyWhenNamed) {
  const StandIn stand_in({pose_as("shm", "shm"), pose_as("myverbs"), pose_as("psm3", "lo")});
  EXPECT_TRUE(failed_with(failure_to_open(rdma_plane()), SLUICE_UNAVAILABLE,
                          {"no RDMA device", "shm, myverbs", "FabricProvider"}));
  EXPECT_EQ(choice_of(rdma_plane({.fabric_provider = "shm"})), "shm on shm");
  EXPECT_TRUE(failed_with(failure_to_open(rdma_plane({.fabric_provider = "verbs"})), SLUICE_FAILED,
                          {"FabricProvider=verbs has no device", "myverbs"}));
  EXPECT_TRUE(failed_with(failure_to_open(rdma_plane({.fabric_provider = "vrebs"})), SLUICE_INVALID,
                          {"FabricProvider=vrebs", "shm"}));
}

TEST(Selection, JudgesPsm3sOwnChoiceByItsUnits) {
  const StandIn stand_in(
      {pose_as("psm3", "autoselect:lo;eth9"), pose_as("psm3", "autoselect:irdma0;irdma1")});
  EXPECT_EQ(choice_of(rdma_plane()), "psm3 on autoselect:irdma0;irdma1");
}

TEST(Selection, TakesLayersInAnyOrder) {
  const StandIn stand_in({pose_as(verbs), pose_as("verbs;ofi_rxd")});
  EXPECT_EQ(choice_of(rdma_plane({.fabric_provider = "ofi_rxd;verbs"})),
            "verbs;ofi_rxd on mlx5_0-dgram");
  EXPECT_EQ(choice_of(rdma_plane({.fabric_provider = "Verbs"})), "verbs;ofi_rxm on mlx5_0");
}

TEST(Selection, GoesOnAfterEachCallThatFails) {
  const TestSubject subject = rdma_plane();
  for (const char* call : {"fi_fabric", "fi_domain", "fi_av_open", "fi_cq_open", "fi_endpoint",
                           "fi_ep_bind", "fi_enable", "fi_getname", "fi_mr_reg", "fi_mr_bind",
                           "fi_mr_enable", "fi_av_insert", "fi_read", "fi_cq_read"}) {
    StandIn stand_in({failing("cxi", call), pose_as(verbs)});
    {
      Pair pair(subject, KiB);
      pair.fetch_all();
      const std::vector<Finding> findings = findings_of(pair.writer);
      EXPECT_EQ(subjects(findings, SLUICE_FINDING_CHOSEN), Names{"verbs;ofi_rxm on mlx5_0"});
      EXPECT_TRUE(mentions(said_of(findings, "cxi on bad0"), {call + std::string(": ")}));
    }
    stand_in.offer({failing("cxi", call)});
    EXPECT_TRUE(failed_with(failure_to_open(subject), SLUICE_FAILED, {"cxi on bad0", call}));
  }
}

TEST(Selection, PassesNoNullHandleOrMissingKeyOn) {
  for (const char* call : {"fi_fabric", "fi_domain", "fi_endpoint", "fi_mr_reg", "fi_mr_key"}) {
    const StandIn stand_in({failing(verbs, call, 0)});
    EXPECT_TRUE(failed_with(failure_to_open(rdma_plane()), SLUICE_FAILED, {call}));
  }
}

TEST(Selection, HearsOfAnErrorThatBelongsToNoOperation) {
  const StandIn stand_in({failing("efa", "an event")});
  EXPECT_TRUE(failed_with(failure_to_open(rdma_plane()), SLUICE_FAILED,
                          {"Input/output error (the provider's error 4126)"}));
}

TEST(Selection, DoesWithoutADescriptor) {
  const StandIn stand_in({failing(verbs, "fi_control")});
  Pair(rdma_plane(), KiB).fetch_all();
}

TEST(Selection, CountsACandidateOnlyAfterAVerifiedRead) {
  for (const auto& [fate, words] : {std::pair(Fate::silently_dropped, "wrong bytes"),
                                    std::pair(Fate::failed, "the stand-in's own words"),
                                    std::pair(Fate::lost, "not completed in 3000 ms")}) {
    StandIn stand_in({pose_as(verbs, "bad0"), pose_as(verbs, "good0")});
    stand_in.decide_fates([bad = fate](const PostedRead& read) {
      return read.target_domain == "bad0" ? bad : Fate::delivered;
    });
    conformance::PlaneWriter writer(rdma_plane({.peer_timeout = std::chrono::seconds(1)}));
    const std::vector<Finding> findings = findings_of(writer);
    EXPECT_EQ(subjects(findings, SLUICE_FINDING_CHOSEN), Names{"verbs;ofi_rxm on good0"});
    EXPECT_TRUE(mentions(said_of(findings, "verbs;ofi_rxm on bad0"), {"fi_read", words}));
  }
}

TEST(Selection, LooksPastADeviceThatIsDown) {
  Device down = pose_as(verbs, "down0");
  down.link_up = false;
  StandIn stand_in({down, pose_as(verbs)});
  EXPECT_EQ(choice_of(rdma_plane()), "verbs;ofi_rxm on mlx5_0");
  stand_in.offer({down});
  EXPECT_TRUE(
      failed_with(failure_to_open(rdma_plane()), SLUICE_FAILED, {"down0", "no active port"}));
}

TEST(Selection, SpreadsRanksOverEquallyGoodDevices) {
  Device slow = pose_as(verbs, "slow");
  slow.bits_per_second /= 4;
  const StandIn stand_in({slow, pose_as(verbs, "a"), pose_as("psm2"), pose_as(verbs, "b")});
  for (const std::uint32_t rank : {0, 1, 2, 3}) {
    Pair pair(rdma_plane({.host_rank = rank}), KiB);
    const Names expected{rank % 2 == 0 ? "verbs;ofi_rxm on a" : "verbs;ofi_rxm on b"};
    EXPECT_EQ(subjects(findings_of(pair.writer), SLUICE_FINDING_CHOSEN), expected);
    EXPECT_EQ(subjects(pair.reader.plane().describe(pair.peer.get()), SLUICE_FINDING_CHOSEN),
              expected);
  }
}

TEST(Selection, ObeysDataInterface) {
  const StandIn stand_in({pose_as(verbs), pose_as(verbs, "mlx5_1"), pose_as("efa")});
  EXPECT_EQ(choice_of(rdma_plane({.data_interface = "mlx5_1"})), "verbs;ofi_rxm on mlx5_1");
  EXPECT_EQ(choice_of(rdma_plane({.data_interface = "rdmap0s6"})), "efa on rdmap0s6-rdm");
  EXPECT_TRUE(failed_with(failure_to_open(rdma_plane({.data_interface = "lo"})), SLUICE_UNAVAILABLE,
                          {"no RDMA device on lo"}));
  EXPECT_TRUE(failed_with(failure_to_open(rdma_plane({.data_interface = "mlx5_9"})), SLUICE_INVALID,
                          {"DataInterface=mlx5_9", "mlx5_0, mlx5_1", "interfaces: lo"}));
}

TEST(Selection, OpensOnlyTheCandidateThatASurveyNames) {
  const StandIn stand_in({pose_as("cxi"), pose_as(verbs), failing(verbs, "fi_domain")});
  const TestSubject subject = rdma_plane();
  const std::vector<Finding> findings = host::survey(subject.plugin, subject.config);
  EXPECT_EQ(choice_of(rdma_plane({.options = findings.at(1).options})), "verbs;ofi_rxm on mlx5_0");
  EXPECT_TRUE(failed_with(failure_to_open(rdma_plane({.options = findings.at(2).options})),
                          SLUICE_FAILED, {"bad0", "fi_domain"}));
  EXPECT_TRUE(failed_with(failure_to_open(rdma_plane({.options = {{"candidate", "x"}}})),
                          SLUICE_INVALID, {"cxi/cxi0"}));
}

TEST(Selection, ReaderFollowsEachWritersProviderAndFabric) {
  Device far = pose_as(verbs, "mlx5_1");
  far.fabric = "second rail";
  StandIn stand_in({});
  std::deque<conformance::PlaneWriter> writers;
  for (const Device& device : {pose_as("ofi_rxd;verbs"), far, pose_as("cxi"), pose_as("efa")}) {
    stand_in.offer({device});
    writers.emplace_back(rdma_plane());
  }
  stand_in.offer({pose_as("cxi"), pose_as(verbs), far, pose_as("verbs;ofi_rxd")});
  stand_in.pose_as_version(1, 15);
  conformance::PlaneReader reader(rdma_plane());
  Names routes;
  for (const int i : {0, 1, 2}) {
    const conformance::TestRegion& region = writers[i].expose(KiB);
    const conformance::PeerHandle& peer = reader.connect(writers[i].address());
    reader.fetch(peer, region, all_of(region));
    const Finding route = reader.plane().describe(peer.get()).at(0);
    EXPECT_TRUE(mentions(route.detail, {"stand-in://" + std::to_string(i + 1)}));
    routes.push_back(route.subject);
  }
  EXPECT_EQ(routes,
            (Names{"verbs;ofi_rxd on mlx5_0-dgram", "verbs;ofi_rxm on mlx5_1", "cxi on cxi0"}));
  EXPECT_TRUE(failed_with(conformance::failure_of([&] { reader.connect(writers[3].address()); }),
                          SLUICE_UNAVAILABLE,
                          {"the writer has efa", "the reader has cxi on cxi0"}));
}

TEST(Selection, ExplainsTheLockedMemoryLimit) {
  lower_locked_memory_limit();
  Device device = pose_as(verbs);
  device.lockable_bytes = 64 * KiB;
  StandIn stand_in({device});
  conformance::PlaneWriter writer(rdma_plane());
  EXPECT_TRUE(failed_with(conformance::failure_of([&] { writer.expose(MiB); }), SLUICE_EXHAUSTED,
                          {"fi_mr_reg", "1024 KiB were", "allows 64 KiB", "ulimit -l unlimited"}));
  device.lockable_bytes = 0;
  stand_in.offer({device});
  EXPECT_TRUE(failed_with(failure_to_open(rdma_plane()), SLUICE_FAILED,
                          {"fi_mr_reg", "allows 64 KiB", "ulimit -l unlimited"}));
  EXPECT_TRUE(mentions(said_of(findings_of(writer), "locked memory"), {"64 KiB"}));
}

TEST(Selection, OpensNoMemoryToWritesUnlessAllowed) {
  for (const bool mpi_has_a_cache : {false, true}) {
    StandIn stand_in({pose_as(verbs)});
    if (mpi_has_a_cache) {
      stand_in.start_a_registration_cache();
      EXPECT_TRUE(
          failed_with(failure_to_open(rdma_plane()), SLUICE_FAILED,
                      {"could write", "FI_MR_CACHE_MAX_COUNT=0", "rdma.RemoteWrite=allow"}));
    }
    Pair pair(rdma_plane({.options = {{"remotewrite", mpi_has_a_cache ? "Allow" : "refuse"}}}),
              KiB);
    pair.fetch_all();
    EXPECT_EQ(stand_in.tally().writable_registrations > 0, mpi_has_a_cache);
  }
}

TEST(Selection, SharesOneDomainAmongStreams) {
  const StandIn stand_in({pose_as("cxi")});
  const Pair first(rdma_plane(), KiB);
  for (int i = 0; i < 3; ++i) Pair(rdma_plane(), KiB).fetch_all();
  EXPECT_EQ(stand_in.tally().domains, 1U);
}

TEST(Selection, WarnsThatEfaAbortsOnAFork) {
  const StandIn stand_in({pose_as("efa")});
  std::string log;
  const TestSubject subject = rdma_plane({.log = [&](int level, const std::string& text) {
    if (level == SLUICE_LOG_WARNING) log += text;
  }});
  {
    const Variables variables{{"FI_EFA_FORK_SAFE", "1"}};
    const conformance::PlaneWriter writer(subject, subject.config);
    EXPECT_EQ(log, "");
  }
  const conformance::PlaneWriter writer(subject, subject.config);
  EXPECT_TRUE(mentions(log, {"forks", "FI_EFA_FORK_SAFE=1"}));
}

TEST(Selection, NamesTheVariablesThatNarrowIt) {
  const StandIn stand_in({});
  const Variables variables{{"FI_PROVIDER", "udp"}};
  const TestSubject subject = rdma_plane();
  EXPECT_TRUE(failed_with(failure_to_open(subject), SLUICE_UNAVAILABLE, {"FI_PROVIDER=udp"}));
  EXPECT_TRUE(mentions(said_of(host::survey(subject.plugin, subject.config), "environment"),
                       {"FI_PROVIDER=udp"}));
}

TEST(Selection, PutsBackAHandlerThatAProviderReplaces) {
  const StandIn stand_in({pose_as("psm2")});
  ASSERT_NE(std::signal(SIGTERM, SIG_IGN), SIG_ERR);
  Pair pair(rdma_plane(), KiB);
  pair.peer.reset();  // The next connect opens another endpoint.
  pair.reader.connect(pair.writer.address());
  EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), SIG_IGN);
}

}  // namespace
}  // namespace sluice::test

// As on a kernel before 5.13.
extern "C" [[gnu::visibility("default")]] int ibv_is_fork_initialized() { return 0; }
