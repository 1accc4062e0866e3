#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "commands/common/options/usage_error.h"
#include "commands/common/text/strings.h"
#include "reactor/base/clock.h"

// Parsers for the values of options and operands. They throw UsageError.
namespace commands {

// The largest value of --limit-rate.
inline constexpr std::size_t kMaxBytesPerSecond = 1UZ << 40;

// Returns `text` unchanged, unless it is empty.
std::string parse_text(std::string_view text);
// Replaces \r, \n, \t, \0 and \\ with the characters. Any other backslash is kept.
std::string parse_escapes(std::string_view text);

// The parsers below ignore letter case and surrounding whitespace.

// Returns the matching element of `choices`, which are in lowercase.
std::string parse_choice(std::string_view text, const std::vector<std::string>& choices);
// Parses seconds, which may have a fraction, or a number with us, ms, s, m or h.
reactor::Duration parse_time(std::string_view text);
// Parses bytes, or a number with k, M or G, which are powers of 1024.
std::uint64_t parse_size(std::string_view text);
std::uint64_t parse_number(std::string_view text, std::uint64_t min, std::uint64_t max);
// Parses a port number or a service name.
std::uint16_t parse_port(std::string_view text);
// Parses a list such as "22,8000-8100". The result keeps the order, and has no duplicates.
std::vector<std::uint16_t> parse_ports(std::string_view text);

struct HostAndPort {
  std::string host;
  std::string port;
};

// Splits HOST:PORT or [ADDRESS]:PORT. Without a colon, all of `text` is the port.
HostAndPort split_address(std::string_view text);
// Validates a host name or an IP address, and removes the brackets of an IPv6 address.
std::string parse_host(std::string_view text);

}  // namespace commands
