#include "dataplane/rdma/discovery/quirks.hpp"

#include <gtest/gtest.h>
#include <rdma/fabric.h>

namespace sluice::rdma {
namespace {

bool has(Quirk quirk, const char* provider, const char* fabric = "",
         std::uint32_t version = FI_VERSION(1, 17)) {
  return Quirks(Provider(provider), fabric, version).has(quirk);
}

TEST(Quirks, ARowNeedsAllLayersOfOneOfItsProviders) {
  EXPECT_TRUE(has(Quirk::needs_ip_address, "ofi_rxm;verbs"));
  EXPECT_FALSE(has(Quirk::needs_ip_address, "verbs") ||
               has(Quirk::needs_ip_address, "tcp;ofi_rxm"));
  EXPECT_TRUE(has(Quirk::nic_serves_reads, "gni") && has(Quirk::nic_serves_reads, "verbs;ofi_rxm"));
}

TEST(Quirks, ALayerAFabricOrAVersionNarrowsARow) {
  EXPECT_FALSE(has(Quirk::nic_serves_reads, "verbs;ofi_rxd"));
  EXPECT_TRUE(has(Quirk::serves_only_known_peers, "efa", "efa-direct"));
  EXPECT_FALSE(has(Quirk::serves_only_known_peers, "efa", "efa"));
  EXPECT_TRUE(has(Quirk::crashes_on_partial_read, "net"));
  EXPECT_FALSE(has(Quirk::crashes_on_partial_read, "net", "", FI_VERSION(1, 18)));
}

}  // namespace
}  // namespace sluice::rdma
