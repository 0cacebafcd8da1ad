#include "base/network.hpp"

#include <gtest/gtest.h>
#include <netinet/in.h>

#include <algorithm>

namespace sluice::inline base {
namespace {

TEST(Network, LoopbackIsListedWithItsSubnet) {
  const Interfaces interfaces = list_interfaces();
  const auto loopback = std::ranges::find(interfaces.addresses, "127.0.0.1",
                                          [](const auto& each) { return each.address.text(); });
  ASSERT_NE(loopback, interfaces.addresses.end());
  EXPECT_TRUE(loopback->usable && loopback->on_loopback && loopback->address.is_loopback());
  EXPECT_EQ(loopback->subnet.value_or(IpAddress()).text(), "127.0.0.0");
  EXPECT_EQ(std::ranges::count(interfaces.names, loopback->interface), 1);
}

TEST(Network, OnlyIpFamiliesGiveAnAddress) {
  const sockaddr_in6 ipv6{.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
  const IpAddress address =
      IpAddress::of(reinterpret_cast<const sockaddr*>(&ipv6)).value_or(IpAddress());
  EXPECT_EQ(address.text(), "::1");
  EXPECT_TRUE(address.is_loopback());
  const sockaddr other{AF_UNIX};
  EXPECT_FALSE(IpAddress::of(&other));
  EXPECT_FALSE(IpAddress::of(nullptr));
}

}  // namespace
}  // namespace sluice::inline base
