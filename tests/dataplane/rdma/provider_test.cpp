#include "dataplane/rdma/discovery/provider.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

namespace sluice::rdma {
namespace {

// With names that hold each other, which a search for a substring would confuse.
const base::Strings vocabulary{"verbs", "myverbs", "verbs2", "ofi_rxm", "ofi_rxd", "rxm",  "tcp",
                               "psm",   "psm2",    "psm3",   "cxi",     "efa",     "efa2", "net"};

unsigned any_set_of_layers() { return *rc::gen::resize(100, rc::gen::inRange(0U, 1U << 14)); }

// In any order and any letter case.
Provider spelling_of(unsigned layers) {
  std::mt19937 random(*rc::gen::arbitrary<unsigned>());
  base::Strings parts;
  for (std::size_t i = 0; i < vocabulary.size(); ++i)
    if ((layers >> i & 1) != 0) parts.push_back(vocabulary[i]);
  std::shuffle(parts.begin(), parts.end(), random);
  std::string name = base::join(parts, ";");
  for (char& letter : name)
    if (random() % 4 == 0) letter = static_cast<char>(std::toupper(letter));
  return Provider(name);
}

class ProviderProperty : public testing::Test {
 protected:
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread. A seed of the user's wins.
  static void SetUpTestSuite() { setenv("RC_PARAMS", "seed=1 max_success=2000", 0); }
};

TEST_F(ProviderProperty, MatchesExactlyTheSubsetsOfItsLayers) {
  EXPECT_TRUE(rc::check([] {
    const unsigned offered = any_set_of_layers();
    // Mostly a subset, and at times with one layer more.
    const unsigned wanted = (offered & any_set_of_layers()) |
                            (1U << *rc::gen::resize(100, rc::gen::inRange(0, 20))) % (1U << 14);
    const bool expected = wanted != 0 && (wanted & ~offered) == 0;
    RC_ASSERT(spelling_of(offered).matches(spelling_of(wanted)) == expected);
  }));
}

TEST_F(ProviderProperty, SpellingChangesNothing) {
  EXPECT_TRUE(rc::check([] {
    const unsigned layers = any_set_of_layers() & any_set_of_layers();
    const Provider one = spelling_of(layers);
    const Provider other = spelling_of(layers);
    RC_ASSERT(one == other && one.rank() == other.rank());
  }));
}

TEST(Provider, IsVerbsByALayerAndNotByASubstring) {
  for (const char* name : {"verbs", "verbs;ofi_rxm", "ofi_rxd;verbs"})
    EXPECT_TRUE(Provider(name).matches(Provider("verbs")) && Provider(name).is_hardware()) << name;
  for (const char* name : {"myverbs", "verbs2;ofi_rxm", "", ";"})
    EXPECT_FALSE(Provider(name).matches(Provider("verbs")) || Provider(name).is_hardware()) << name;
  EXPECT_FALSE(Provider("verbs;ofi_rxm").matches(Provider("ofi_rxd;verbs")));
}

TEST(Provider, RanksHardwareFirstAndLayeredSoftwareLast) {
  const base::Strings order{"cxi", "efa",  "gni",     "verbs;ofi_rxm",
                            "opx", "psm2", "psm3",    "ofi_rxd;verbs",
                            "tcp", "net",  "sockets", "tcp;ofi_rxm"};
  for (std::size_t i = 1; i < order.size(); ++i)
    EXPECT_LT(Provider(order[i - 1]).rank(), Provider(order[i]).rank()) << order[i];
}

}  // namespace
}  // namespace sluice::rdma
