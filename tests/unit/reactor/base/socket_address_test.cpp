#include "reactor/base/socket_address.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "reactor/base/error.h"
#include "reactor/base/subnet.h"
#include "tests/support/random.h"

namespace reactor {
namespace {

using namespace std::string_view_literals;

SocketAddress parse_address(const std::string& host, std::uint16_t port = 0) {
  return SocketAddress::parse_ip(host, port).value();
}

TEST(SocketAddress, ParsesIpv4) {
  const SocketAddress address = parse_address("192.0.2.1", 8080);
  EXPECT_EQ(address.family(), Family::ipv4);
  EXPECT_EQ(address.to_string(), "192.0.2.1 8080");
  EXPECT_EQ(address.ip_bytes(), "\xc0\x00\x02\x01"sv);
}

TEST(SocketAddress, ParsesIpv6AndFormatsItCanonically) {
  const SocketAddress address = parse_address("2001:DB8:0:0:0:0:0:1", 65535);
  EXPECT_EQ(address.family(), Family::ipv6);
  EXPECT_EQ(address.to_string(), "2001:db8::1 65535");
  EXPECT_EQ(address.ip_bytes().size(), 16);
}

TEST(SocketAddress, ConvertsIpv4MappedAddressToIpv4) {
  EXPECT_EQ(parse_address("::ffff:192.0.2.1", 80), parse_address("192.0.2.1", 80));
}

TEST(SocketAddress, RejectsNonNumericHost) {
  for (const char* host : {"", "localhost", "127.1", "256.0.0.1", "[::1]", "1::2::3"}) {
    EXPECT_FALSE(SocketAddress::parse_ip(host, 80)) << host;
  }
}

TEST(SocketAddress, WithPortChangesOnlyThePort) {
  for (const Family family : {Family::ipv4, Family::ipv6}) {
    const SocketAddress address = SocketAddress::loopback(family, 1);
    EXPECT_EQ(address.with_port(2), SocketAddress::loopback(family, 2));
    EXPECT_NE(address.with_port(2), address);
  }
  EXPECT_EQ(SocketAddress::from_path("/run/a").with_port(2).to_string(), "/run/a");
}

TEST(SocketAddress, DetectsMulticast) {
  for (const char* host : {"224.0.0.1", "239.255.255.255", "ff02::1"}) {
    EXPECT_TRUE(parse_address(host).is_multicast()) << host;
  }
  for (const char* host : {"223.255.255.255", "240.0.0.1", "fe80::1"}) {
    EXPECT_FALSE(parse_address(host).is_multicast()) << host;
  }
}

TEST(SocketAddress, LinkLocalIpv6LacksScopeId) {
  EXPECT_TRUE(parse_address("fe80::1").lacks_scope_id());
  EXPECT_TRUE(parse_address("ff02::1").lacks_scope_id());
  EXPECT_FALSE(parse_address("2001:db8::1").lacks_scope_id());
}

TEST(SocketAddress, PreservesUnixPathAndAbstractName) {
  for (const char* path : {"/run/example.sock", "@example"}) {
    const SocketAddress address = SocketAddress::from_path(path);
    EXPECT_EQ(address.family(), Family::local);
    EXPECT_EQ(address.to_string(), path);
    EXPECT_EQ(address.port(), 0);
  }
}

TEST(SocketAddress, LimitsUnixNameTo107Bytes) {
  const std::string name(107, 'a');
  for (const std::string& path : {name, "@" + name}) {
    EXPECT_EQ(SocketAddress::from_path(path).host(), path);
    EXPECT_THROW(SocketAddress::from_path(path + "a"), Error);
  }
}

bool is_in_subnet(const std::string& host, std::string_view subnet) {
  return Subnet::parse(subnet).value().contains(parse_address(host));
}

TEST(Subnet, RejectsInvalidNotation) {
  for (const char* text : {"", "/8", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "10.0.0.0/8x", "::/129", "host/8"}) {
    EXPECT_FALSE(Subnet::parse(text)) << text;
  }
}

TEST(Subnet, WithoutPrefixLengthContainsOneAddress) {
  EXPECT_TRUE(is_in_subnet("192.0.2.1", "192.0.2.1"));
  EXPECT_FALSE(is_in_subnet("192.0.2.0", "192.0.2.1"));
}

TEST(Subnet, MatchesIpv6PrefixInsideAByte) {
  EXPECT_TRUE(is_in_subnet("febf::1", "fe80::/10"));
  EXPECT_FALSE(is_in_subnet("fec0::1", "fe80::/10"));
}

TEST(Subnet, ExcludesOtherFamilies) {
  EXPECT_FALSE(is_in_subnet("::1", "0.0.0.0/0"));
  EXPECT_FALSE(is_in_subnet("127.0.0.1", "::/0"));
  EXPECT_FALSE(Subnet::parse("0.0.0.0/0").value().contains(SocketAddress::from_path("/run/a")));
}

std::string format_ipv4(std::uint32_t value) {
  return fmt::format("{}.{}.{}.{}", value >> 24, value >> 16 & 0xff, value >> 8 & 0xff, value & 0xff);
}

TEST(Subnet, ExcludesAddressExactlyIfAPrefixBitDiffers) {
  support::Random random(0);
  for (unsigned prefix_length = 0; prefix_length <= 32; ++prefix_length) {
    const auto base = static_cast<std::uint32_t>(random.next_below(1ULL << 32));
    const std::string subnet = fmt::format("{}/{}", format_ipv4(base), prefix_length);
    for (unsigned bit_index = 0; bit_index < 32; ++bit_index) {
      const std::string host = format_ipv4(base ^ (0x8000'0000U >> bit_index));
      ASSERT_EQ(is_in_subnet(host, subnet), bit_index >= prefix_length) << host << " in " << subnet;
    }
  }
}

}  // namespace
}  // namespace reactor
