// The C++ adapter on one side of the ABI, and the host's wrapper on the other.
#include <gtest/gtest.h>

#include <sluice/plugin.hpp>

#include "plugin_api/host/plane.hpp"

namespace sluice::plugin {
namespace {

// What the puppet plane has seen, and what its next call does.
struct Strings {
  Config config;
  std::function<bool()> act = [] { return true; };
  int living = 0;
};
Strings strings;

struct Counted {
  Counted() { ++strings.living; }
  ~Counted() { --strings.living; }
};

class PuppetPeer final : public Peer, Counted {
  bool read(ByteView, std::span<const sluice_segment>, std::uint64_t) override {
    return strings.act();
  }
  [[nodiscard]] Finding describe() const override {
    strings.act();
    return {SLUICE_FINDING_CHOSEN, "subject", "detail", "advice", {{"key", "value"}}};
  }
};

class PuppetContext final : public Context, Counted {
  std::unique_ptr<Peer> connect(ByteView) override { return std::make_unique<PuppetPeer>(); }
  std::size_t poll(std::span<sluice_completion>) override { return 0; }
  std::optional<sluice_wait> prepare_wait() override {
    return strings.act() ? std::optional(sluice_wait{7, 250}) : std::nullopt;
  }
  [[nodiscard]] std::vector<Finding> describe() const override { return {}; }
};

struct Puppet {
  static constexpr std::uint64_t merge_below = 99;
  static std::unique_ptr<Context> open(const Config& config) {
    strings.config = config;
    return std::make_unique<PuppetContext>();
  }
};

struct FullPuppet : Puppet {
  static constexpr bool maps = true;
  static std::vector<Finding> survey(const Config& config) {
    return {{SLUICE_FINDING_CANDIDATE, config.fabric_provider}};
  }
};

template <class Plane>
host::Plugin as_plugin() {
  return {"puppet", {}, *table<Plane>()};
}

template <class Call>
std::pair<sluice_status, std::string> outcome_of(Call call) {
  try {
    call();
    return {SLUICE_OK, ""};
  } catch (const Failure& failure) {
    return {failure.status(), failure.what()};
  }
}

class Adapter : public testing::Test {
 protected:
  ~Adapter() override { strings.act = Strings().act; }

  template <class Thrown>
  void expect_crossing(Thrown thrown, sluice_status status, const std::string& text) {
    strings.act = [&]() -> bool { throw Thrown(thrown); };
    EXPECT_EQ(outcome_of([&] { plane_.read(peer_, {}, {}, 0); }), std::pair(status, text));
  }

  host::Plane plane_{as_plugin<Puppet>(), {}};
  host::Plane::Peer peer_ = plane_.connect({});
};

TEST_F(Adapter, TurnsEveryExceptionIntoAStatus) {
  expect_crossing(Failure(SLUICE_DENIED, "no"), SLUICE_DENIED, "no");
  expect_crossing(std::bad_alloc(), SLUICE_EXHAUSTED, "out of memory");
  expect_crossing(std::logic_error("oops"), SLUICE_FAILED, "oops");
  expect_crossing(42, SLUICE_FAILED, "the plugin threw an unknown exception");
}

TEST_F(Adapter, CutsALongTextShort) {
  expect_crossing(std::runtime_error(std::string(5000, 'x')), SLUICE_FAILED,
                  std::string(sizeof(sluice_error) - 1, 'x'));
}

TEST_F(Adapter, CarriesBackPressureAndWaits) {
  EXPECT_TRUE(plane_.read(peer_, {}, {}, 0));
  const sluice_wait wait = plane_.prepare_wait().value_or(sluice_wait{});
  EXPECT_EQ(wait.fd, 7);
  EXPECT_EQ(wait.longest_sleep_us, 250);
  strings.act = [] { return false; };
  EXPECT_FALSE(plane_.read(peer_, {}, {}, 0));
  EXPECT_FALSE(plane_.prepare_wait());
}

TEST_F(Adapter, CarriesTheWholeConfiguration) {
  std::string logged;
  const Config sent{
      SLUICE_ROLE_READER,
      3,
      std::chrono::milliseconds(1234),
      {std::byte{9}},
      "net",
      "data",
      "fabric",
      {{"a", "1"}, {"b", ""}},
      [&](int level, const std::string& text) { logged = std::to_string(level) + text; }};
  const host::Plane plane(as_plugin<Puppet>(), sent);
  const auto values_of = [](const Config& config) {
    return std::tuple(config.role, config.host_rank, config.peer_timeout.count(), config.secret,
                      config.network_interface, config.data_interface, config.fabric_provider,
                      config.options);
  };
  EXPECT_TRUE(values_of(strings.config) == values_of(sent));
  strings.config.log(SLUICE_LOG_INFO, " line");
  EXPECT_EQ(logged, "1 line");
}

TEST_F(Adapter, LooksAtNoMemberThatAnOlderHostLacks) {
  const Secret secret{};
  const sluice_open_args args{.size = offsetof(sluice_open_args, encryption),
                              .secret = to_abi(secret),
                              .network_interface = "",
                              .data_interface = "",
                              .fabric_provider = "",
                              .encryption = SLUICE_ENCRYPTION_OFF};
  EXPECT_EQ(detail::config_of(args).encryption, SLUICE_ENCRYPTION_AUTO);
}

TEST_F(Adapter, CarriesFindings) {
  const std::vector<Finding> findings = plane_.describe(peer_.get());
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].subject + findings[0].detail + findings[0].advice, "subjectdetailadvice");
  EXPECT_EQ(findings[0].options, (OptionList{{"key", "value"}}));
}

TEST_F(Adapter, ReportsAFailedDescriptionAsANote) {
  strings.act = []() -> bool { throw std::runtime_error("oops"); };
  const std::vector<Finding> findings = plane_.describe(peer_.get());
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].verdict, SLUICE_FINDING_NOTE);
  EXPECT_EQ(findings[0].detail, "oops");
}

TEST_F(Adapter, FillsOptionalSlotsOnlyForAPlaneThatHasThem) {
  EXPECT_EQ(plane_.merge_below(), 99U);
  EXPECT_FALSE(plane_.can_map());
  EXPECT_EQ(plane_.bytes_received(peer_), std::nullopt);
  EXPECT_TRUE(host::survey(as_plugin<Puppet>(), {}).empty());
  EXPECT_TRUE(host::Plane(as_plugin<FullPuppet>(), {}).can_map());
  EXPECT_EQ(host::survey(as_plugin<FullPuppet>(), {.fabric_provider = "x"}).at(0).subject, "x");
}

TEST_F(Adapter, RefusesWhatTheContextDoesNotOverride) {
  std::array<std::byte, 1> memory{};
  EXPECT_EQ(outcome_of([&] { plane_.register_memory(memory, -1); }).first, SLUICE_INVALID);
}

TEST_F(Adapter, DestroysObjectsWithTheirHandles) {
  {
    host::Plane plane(as_plugin<Puppet>(), {});
    const host::Plane::Peer peer = plane.connect({});
    EXPECT_EQ(strings.living, 4);
  }
  EXPECT_EQ(strings.living, 2);
}

TEST(Host, RefusesBackPressureWhereTheAbiForbidsIt) {
  host::Plugin plugin = as_plugin<Puppet>();
  plugin.table.open = [](auto...) -> sluice_status { return SLUICE_AGAIN; };
  EXPECT_EQ(outcome_of([&] { const host::Plane plane(plugin, {}); }).first, SLUICE_FAILED);
}

TEST(Host, SurvivesAnUnterminatedText) {
  host::Plugin plugin = as_plugin<Puppet>();
  plugin.table.open = [](auto, auto, sluice_error* error) -> sluice_status {
    std::memset(error->text, 'x', sizeof error->text);
    return SLUICE_FAILED;
  };
  EXPECT_EQ(outcome_of([&] { const host::Plane plane(plugin, {}); }).second,
            std::string(sizeof(sluice_error), 'x'));
}

}  // namespace
}  // namespace sluice::plugin
