#include "reactor/resolver/dns_cache.h"

#include <gtest/gtest.h>

#include "tests/support/fake_clock.h"

namespace reactor {
namespace {

using support::FakeClock;

TEST(DnsCache, ReturnsStoredAddressesWithRequestedPort) {
  DnsCache cache(FakeClock::now);
  EXPECT_TRUE(cache.find_addresses("db", 80).empty());
  cache.store_addresses("db", {*SocketAddress::parse_ip("192.0.2.1", 1)});
  EXPECT_EQ(cache.find_addresses("db", 80).at(0).host(), "192.0.2.1");
  EXPECT_EQ(cache.find_addresses("db", 80).at(0).port(), 80);
  EXPECT_TRUE(cache.find_addresses("other", 80).empty());
}

TEST(DnsCache, MissesOncePerRefreshInterval) {
  DnsCache cache(FakeClock::now);
  cache.store_addresses("db", {*SocketAddress::parse_ip("192.0.2.1", 1)});
  FakeClock::advance(DnsCache::kRefreshInterval);
  EXPECT_FALSE(cache.find_addresses("db", 80).empty());

  FakeClock::advance(Duration(1));
  EXPECT_TRUE(cache.find_addresses("db", 80).empty());
  EXPECT_EQ(cache.find_addresses("db", 80).at(0).host(), "192.0.2.1");

  cache.store_addresses("db", {*SocketAddress::parse_ip("192.0.2.2", 1)});
  EXPECT_EQ(cache.find_addresses("db", 80).at(0).host(), "192.0.2.2");
}

}  // namespace
}  // namespace reactor
