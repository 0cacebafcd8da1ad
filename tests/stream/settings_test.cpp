#include "stream/options/settings.hpp"

#include "tests/support/unit.hpp"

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
  EXPECT_EQ(parse_settings({{"Verbose", "True"}}).verbosity, 1);
  EXPECT_EQ(parse_settings({{"Verbose", "off"}}).verbosity, 0);
}

TEST(Settings, HandsEncryptionAndCompressionToThePlanes) {
  const auto config = [](const Options& options) {
    return plane_config(parse_settings(options), "sockets");
  };
  EXPECT_EQ(config({{"Encryption", "Required"}}).encryption, SLUICE_ENCRYPTION_REQUIRED);
  EXPECT_EQ(config({{"Encryption", "false"}}).encryption, SLUICE_ENCRYPTION_OFF);
  EXPECT_EQ(config({{"Compression", "lz4"}}).compression, SLUICE_COMPRESSION_LZ4);
  EXPECT_EQ(config({{"Compression", "ZSTD"}}).compression, SLUICE_COMPRESSION_ZSTD);
  EXPECT_TRUE(rejects("Encryption", "requird", "did you mean required?"));
}

TEST(Settings, HandsThePortRangeToThePlanes) {
  const auto ports = [](const char* text) {
    const auto config = plane_config(parse_settings({{"PortRange", text}}), "rdma");
    return std::pair<int, int>(config.first_port, config.last_port);
  };
  EXPECT_EQ(ports("50000-50099"), std::pair(50000, 50099));
  EXPECT_EQ(ports("1:65535"), std::pair(1, 65535));
  EXPECT_EQ(ports("7000"), std::pair(7000, 7000));
  EXPECT_EQ(ports("Any"), std::pair(0, 0));
  for (const char* text : {"0-9", "9-8", "1-65536", "1-", "-1", "1-2-3", "many"})
    EXPECT_TRUE(rejects("PortRange", text, "such as 50000-50099")) << text;
}

TEST(Settings, KnowsWhatPeopleCallThePlanes) {
  const Options options{{"DataTransport", "IB tcp;sockets"}, {"tcp.PortRange", "1-2"}};
  EXPECT_THAT(parse_settings(options).transports, testing::ElementsAre("rdma", "sockets"));
  EXPECT_EQ(plane_config(parse_settings(options), "sockets").options.size(), 1);
  EXPECT_THAT(parse_settings(options, std::vector<std::string>{"tcp"}).transports,
              testing::ElementsAre("rdma", "tcp", "sockets"));
}

TEST(Settings, ReadsTimesAndCounts) {
  const std::map<std::string, double> times{{"30s", 30},    {"250 ms", 0.25}, {"5min", 300},
                                            {"1.5H", 5400}, {"'7'", 7},       {"1e2", 100},
                                            {"inf", -1},    {"None", -1}};
  for (const auto& [text, seconds] : times)
    EXPECT_EQ(parse_settings({{"OpenTimeoutSecs", text}}).open_timeout.count(), seconds) << text;
  EXPECT_EQ(parse_settings({{"PeerTimeoutSecs", "inf"}}).peer_timeout.count(), 1e6);
  const std::map<std::string, std::uint64_t> counts{
      {"4.0", 4}, {"+4", 4}, {"1e3", 1000}, {"inf", 0}};
  for (const auto& [text, count] : counts)
    EXPECT_EQ(parse_settings({{"QueueLimit", text}}).queue.step_limit, count) << text;
  EXPECT_EQ(parse_settings({{"ReserveQueueLimit", "none"}}).queue.reserve_limit, 0);
  EXPECT_EQ(parse_settings({{"ReserveQueueLimit", "inf"}}).queue.reserve_limit, UINT64_MAX);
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
  EXPECT_EQ(size("inf"), 0);
  EXPECT_EQ(size("1G"), 1 << 30);
  EXPECT_EQ(size("512m"), 512 << 20);
  EXPECT_EQ(size("1e9"), 1'000'000'000);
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
  for (const char* bad : {"nan", "s", "1,5", "30 parsecs", "1:30"})
    EXPECT_TRUE(rejects("OpenTimeoutSecs", bad, "seconds")) << bad;
  for (const char* bad : {"512Q", "-1", "MiB", "9999999TiB"})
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

TEST(Settings, TheEnvironmentsListMayBeSpeltInManyWays) {
  for (const char* list :
       {"QueueLimit=7,DataTransport=shm,sockets,FabricProvider=tcp;ofi_rxm,QueueMemoryLimit=1K",
        "QueueLimit = 7; DataTransport = shm, sockets; FabricProvider=tcp;ofi_rxm;"
        "QueueMemoryLimit = 1 KiB;\r\n",
        R"(QueueLimit="7" DataTransport='shm sockets', FabricProvider="tcp;ofi_rxm")"
        " QueueMemoryLimit=1024",
        R"("QueueLimit=7 DataTransport=shm,sockets FabricProvider=tcp;ofi_rxm DataInterface=)"
        R"( QueueMemoryLimit=1k")",
        "'QueueLimit=7', 'DataTransport=shm,sockets'\n'FabricProvider=tcp;ofi_rxm' "
        "'QueueMemoryLimit=1Ki'"}) {
    const ScopedVariable overrides("SLUICE_OPTIONS", list);
    const stream::Settings settings = parse_settings({});
    EXPECT_EQ(settings.queue.step_limit, 7) << list;
    EXPECT_EQ(settings.queue.memory_limit, 1024) << list;
    EXPECT_EQ(settings.fabric_provider, "tcp;ofi_rxm") << list;
    EXPECT_THAT(settings.transports, testing::ElementsAre("shm", "sockets")) << list;
  }
}

TEST(Settings, APlanesValueMayBeAListOfItsOwn) {
  const ScopedVariable overrides("SLUICE_OPTIONS",
                                 "p.List=a=1,b=2,QueueLimit=7 p.Text='x Verbose=1'");
  EXPECT_EQ(plane_config(parse_settings({}), "p").options,
            (plugin::OptionList{{"list", "a=1,b=2"}, {"text", "x Verbose=1"}}));
  EXPECT_EQ(parse_settings({}).queue.step_limit, 7);
}

TEST(Settings, BlamesTheEnvironmentWhenItIsAtFault) {
  const std::map<std::string, const char*> mistakes{
      {"QueueLimit 7", "in SLUICE_OPTIONS, 'QueueLimit' is not of the form Key=Value"},
      {"QueueLimit=7 Verbose", "QueueLimit cannot be '7 Verbose'"},
      {"QueueLimit=7,Verbos=1", "did you mean Verbose?"},
      {"QueueLimit='7", "closing quote"}};
  for (const auto& [list, advice] : mistakes) {
    const ScopedVariable overrides("SLUICE_OPTIONS", list.c_str());
    EXPECT_TRUE(rejects("Verbose", "0", advice));
  }
}

}  // namespace
}  // namespace sluice::test
