#include "stream/settings.hpp"

#include "tests/core/support.hpp"

namespace sluice::test {
namespace {

using stream::parse_settings;

testing::AssertionResult rejects(const char* key, const char* value, const char* advice) {
  return fails_with(ErrorCode::invalid_option, advice, [&] { parse_settings({{key, value}}); });
}

TEST(Settings, TakesAnyLetterCaseAndTheUsualBooleans) {
  for (const char* yes : {"true", "On", "YES", "1", " true\r\n"})
    EXPECT_TRUE(parse_settings({{"firsttimestepPRECIOUS", yes}}).queue.first_is_precious) << yes;
  for (const char* no : {"False", "off", "no", "0"})
    EXPECT_FALSE(parse_settings({{"ControlRing", no}}).control_ring) << no;
  EXPECT_EQ(parse_settings({{"StepDistributionMode", "ondemand"}}).queue.distribution,
            control::Distribution::on_demand);
  EXPECT_THAT(parse_settings({{"DataTransport", "RDMA, sockets,rdma"}}).transports,
              testing::ElementsAre("rdma", "sockets"));
}

TEST(Settings, ReadsSizes) {
  const auto size = [](const char* text) {
    return parse_settings({{"QueueMemoryLimit", text}}).queue.memory_limit;
  };
  EXPECT_EQ(size("512MiB"), 512 << 20);
  EXPECT_EQ(size("1.5 gib"), 3 << 29);
  EXPECT_EQ(size("2kB"), 2000);
  EXPECT_EQ(size("77"), 77);
  EXPECT_EQ(size("None"), 0);
}

TEST(Settings, NamesTheNearestValidWord) {
  EXPECT_TRUE(rejects("QueLimit", "2", "did you mean QueueLimit?"));
  EXPECT_TRUE(rejects("QueueFullPolicy", "Dicsard", "did you mean Discard?"));
  EXPECT_TRUE(rejects("ControlRing", "ture", "did you mean true?"));
  EXPECT_EQ(similar_option("OpenTimeoutSec"), "OpenTimeoutSecs");
  EXPECT_EQ(similar_option("MarshalMethod"), "");
}

TEST(Settings, RejectsWhatIsNotQuiteANumber) {
  for (const char* bad : {"", "-1", "2.5", "2x", "1,000", "99999999999999999999"})
    EXPECT_TRUE(rejects("QueueLimit", bad, "whole number")) << bad;
  for (const char* bad : {"nan", "inf", "1,5", "30s"})
    EXPECT_TRUE(rejects("OpenTimeoutSecs", bad, "seconds")) << bad;
  for (const char* bad : {"512M", "-1", "MiB", "9999999TiB"})
    EXPECT_TRUE(rejects("QueueMemoryLimit", bad, "512MiB")) << bad;
  EXPECT_TRUE(rejects("PeerTimeoutSecs", "0", "0.1 to"));
  EXPECT_TRUE(rejects("ContactMode", "0680", "octal"));
  EXPECT_TRUE(rejects("DataTransport", "../evil", "planes"));
}

TEST(Settings, TheEnvironmentOverridesTheProgram) {
  const ScopedVariable overrides("SLUICE_OPTIONS", " QueueLimit=7\tRdma.Depth=a=b ");
  const ScopedVariable provider("FABRIC_PROVIDER", "cxi");
  const ScopedVariable interface("FABRIC_IFACE", "cxi0");
  const stream::Settings settings =
      parse_settings({{"QueueLimit", "3"}, {"DataInterface", "cxi1"}, {"rdma.depth", "1"}});
  EXPECT_EQ(settings.queue.step_limit, 7);
  const plugin::Config config = plane_config(settings, "rdma");
  EXPECT_EQ(config.fabric_provider, "cxi");
  EXPECT_EQ(config.data_interface, "cxi1");
  EXPECT_EQ(config.options, (plugin::OptionList{{"depth", "a=b"}}));
}

TEST(Settings, BlamesTheEnvironmentWhenItIsAtFault) {
  const ScopedVariable overrides("SLUICE_OPTIONS", "QueueLimit = 7");
  EXPECT_TRUE(
      rejects("Verbose", "0", "in SLUICE_OPTIONS, 'QueueLimit' is not of the form Key=Value"));
}

}  // namespace
}  // namespace sluice::test
