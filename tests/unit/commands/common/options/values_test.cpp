#include "commands/common/options/values.h"

#include <gtest/gtest.h>

#include "tests/support/random.h"

namespace commands {
namespace {

using namespace std::literals;
using Ports = std::vector<std::uint16_t>;

template <class Parser>
void expect_rejected(Parser parse, std::initializer_list<const char*> texts) {
  for (const char* text : texts) EXPECT_THROW(parse(text), UsageError) << "'" << text << "'";
}

TEST(ParseTime, AcceptsSecondsOrUnit) {
  const std::pair<const char*, reactor::Duration> cases[] = {
      {"5", 5s},      {"0", 0s},    {"0.25", 250ms}, {".5", 500ms}, {"250ms", 250ms},
      {"50us", 50us}, {"2m", 2min}, {"1.5h", 90min}, {"2 S", 2s},   {" 3MS\r\n", 3ms}};
  for (const auto& [text, time] : cases) EXPECT_EQ(parse_time(text), time) << text;
  expect_rejected(parse_time, {"", "s", ".", "-1", "1.2.3", "1,5", "1e3", "inf", "nan", "5x", "0x10", "99999999999h"});
}

TEST(ParseTime, DoesNotRoundPositiveTimeToZero) { EXPECT_GT(parse_time("0.0000000000001"), 0s); }

TEST(ParseSize, UsesPowersOf1024) {
  const std::pair<const char*, std::uint64_t> cases[] = {
      {"0", 0}, {"512", 512}, {"64k", 65536}, {"1.5K", 1536}, {"1M", 1 << 20}, {"2 MiB", 2 << 20}, {"8G", 8ULL << 30}};
  for (const auto& [text, size] : cases) EXPECT_EQ(parse_size(text), size) << text;
  expect_rejected(parse_size, {"", "k", "-1", "0.5", "1kk", "1q", "99999999999999999999G"});
}

TEST(ParseNumber, AcceptsOnlyIntegersInRange) {
  const auto parse_percent = [](std::string_view text) { return parse_number(text, 1, 100); };
  EXPECT_EQ(parse_percent("1"), 1);
  EXPECT_EQ(parse_percent(" 100 "), 100);
  EXPECT_EQ(parse_percent("010"), 10);
  expect_rejected(parse_percent, {"", "0", "101", "-1", "1.0", "5x", "18446744073709551617"});
}

TEST(ParsePort, AcceptsNumberOrServiceName) {
  EXPECT_EQ(parse_port("0"), 0);
  EXPECT_EQ(parse_port("65535"), 65535);
  EXPECT_EQ(parse_port("SSH"), 22);
  expect_rejected(parse_port, {"", "65536", "4294967376", "-1", "80x", "no-such-service"});
}

TEST(ParsePorts, KeepsOrderAndRemovesDuplicates) {
  EXPECT_EQ(parse_ports("8002, 22,8000-8003,ssh"), (Ports{8002, 22, 8000, 8001, 8003}));
  EXPECT_EQ(parse_ports("ftp-data"), Ports{20});
  EXPECT_EQ(parse_ports("1-65535").size(), 65535);
  expect_rejected(parse_ports, {"", "1,,2", "9-1", "1-", "1-2-3", "1-65536"});
}

TEST(SplitAddress, SplitsAtLastColon) {
  const auto format_parts = [](std::string_view text) {
    const HostAndPort address = split_address(text);
    return address.host + "|" + address.port;
  };
  EXPECT_EQ(format_parts("localhost:80"), "localhost|80");
  EXPECT_EQ(format_parts("[::1]:7000"), "::1|7000");
  EXPECT_EQ(format_parts(":7000"), "|7000");
  EXPECT_EQ(format_parts("7000"), "|7000");
  expect_rejected(split_address, {"::1", "[::1]", "[]:80", "http://localhost:80", "two words:80"});
  expect_rejected(parse_host, {"", "a/b", "a\nb", std::string(300, 'a').c_str()});
}

TEST(ParseEscapes, ReplacesOnlyKnownEscapes) { EXPECT_EQ(parse_escapes(R"(a\r\n\t\0\\n\x\)"), "a\r\n\t\0\\n\\x\\"s); }

TEST(ValueParsers, ThrowOnlyUsageErrorOnRandomInput) {
  const std::function<void(std::string_view)> parsers[] = {parse_time, parse_size, parse_ports, split_address};
  support::Random random(1);
  for (int round = 0; round < 500; ++round) {
    std::string text;
    for (std::size_t left = random.next_below(6); left > 0; --left) {
      text += random.pick_one({"0", "7", "99999", ".", "-", ",", ":", "[", "]", " ", "k", "ms", "\xff"});
    }
    for (const auto& parse : parsers) {
      EXPECT_NO_THROW(try { parse(text); } catch (const UsageError&){}) << "'" << text << "'";
    }
  }
}

}  // namespace
}  // namespace commands
