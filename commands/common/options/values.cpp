#include "commands/common/options/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <charconv>
#include <cmath>
#include <optional>

#include "reactor/resolver/resolve_request.h"

namespace commands {
namespace {

constexpr std::uint64_t kMaxPort = 65535;
constexpr std::size_t kMaxHostNameBytes = 254;

using Units = std::initializer_list<std::pair<std::string_view, double>>;

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// Returns a non-negative decimal number, multiplied by the factor of the unit that follows it.
std::optional<double> parse_quantity(std::string_view text, Units units) {
  text = trim_whitespace(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc{} || end != digits.end()) return std::nullopt;
  const std::string unit = to_lower(trim_whitespace(text.substr(digits.size())));
  for (const auto& [name, factor] : units) {
    if (name == unit) return number * factor;
  }
  return std::nullopt;
}

}  // namespace

std::string parse_text(std::string_view text) {
  if (text.empty()) throw UsageError("the value is empty");
  return std::string(text);
}

std::string parse_choice(std::string_view text, const std::vector<std::string>& choices) {
  std::string choice = to_lower(trim_whitespace(text));
  if (!std::ranges::contains(choices, choice)) {
    throw UsageError(fmt::format("invalid value '{}'; expected one of {}", text, fmt::join(choices, ", ")));
  }
  return choice;
}

reactor::Duration parse_time(std::string_view text) {
  constexpr double kMaxNanoseconds = 10 * 365 * 86400e9;
  const auto nanoseconds = parse_quantity(
      text, {{"", 1e9}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}});
  if (!nanoseconds)
    throw UsageError(fmt::format("invalid time '{}'; expected a value such as 5, 0.5, 250ms or 2m", text));
  if (*nanoseconds > kMaxNanoseconds)
    throw UsageError(fmt::format("time '{}' is out of range; expected at most 10 years", text));
  // Zero often disables a timeout, so a positive time is at least 1 ns.
  const auto rounded = std::chrono::round<reactor::Duration>(std::chrono::duration<double, std::nano>(*nanoseconds));
  return std::max(rounded, reactor::Duration(*nanoseconds > 0 ? 1 : 0));
}

std::uint64_t parse_size(std::string_view text) {
  constexpr double kKiB = 1024;
  constexpr double kMiB = kKiB * kKiB;
  constexpr double kGiB = kMiB * kKiB;
  const auto bytes = parse_quantity(text, {{"", 1},
                                           {"b", 1},
                                           {"k", kKiB},
                                           {"kb", kKiB},
                                           {"kib", kKiB},
                                           {"m", kMiB},
                                           {"mb", kMiB},
                                           {"mib", kMiB},
                                           {"g", kGiB},
                                           {"gb", kGiB},
                                           {"gib", kGiB}});
  if (!bytes || *bytes > kGiB * kGiB || (*bytes < kKiB && *bytes != std::floor(*bytes))) {
    throw UsageError(fmt::format("invalid size '{}'; expected a value such as 512, 64k or 1M", text));
  }
  return static_cast<std::uint64_t>(*bytes);
}

std::uint64_t parse_number(std::string_view text, std::uint64_t min, std::uint64_t max) {
  const std::string_view digits = trim_whitespace(text);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc{} || end != digits.end() || number < min || number > max) {
    throw UsageError(fmt::format("invalid value '{}'; expected an integer from {} to {}", text, min, max));
  }
  return number;
}

std::uint16_t parse_port(std::string_view text) {
  const std::string_view name = trim_whitespace(text);
  if (is_digits(name)) {
    std::uint16_t port = 0;
    if (std::from_chars(name.begin(), name.end(), port).ec == std::errc{}) return port;
    throw UsageError(fmt::format("port {} is out of range; expected at most {}", name, kMaxPort));
  }
  if (const std::uint16_t port = reactor::get_service_port(to_lower(name))) return port;
  throw UsageError(fmt::format("invalid port '{}'; expected a number or a service name", text));
}

std::vector<std::uint16_t> parse_ports(std::string_view text) {
  std::vector<std::uint16_t> ports;
  std::bitset<kMaxPort + 1> seen;
  for (const std::string& item : split(text, ',')) {
    // Service names contain dashes too, so the bounds of a range must be numbers.
    const std::vector<std::string> bounds = split(item, '-');
    const bool is_range =
        bounds.size() == 2 && is_digits(trim_whitespace(bounds[0])) && is_digits(trim_whitespace(bounds[1]));
    const unsigned first = parse_port(is_range ? bounds[0] : item);
    const unsigned last = is_range ? parse_port(bounds[1]) : first;
    if (first > last) throw UsageError(fmt::format("port range {} is descending; expected {}-{}", item, last, first));
    for (unsigned port = first; port <= last; ++port) {
      if (!seen[port]) ports.push_back(static_cast<std::uint16_t>(port));
      seen[port] = true;
    }
  }
  return ports;
}

HostAndPort split_address(std::string_view text) {
  text = trim_whitespace(text);
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return {"", std::string(text)};
  const std::string_view host = text.substr(0, colon);
  if (text.contains("://")) {
    throw UsageError(fmt::format("'{}' is a URL; expected a host and a port", text));
  }
  if (host.contains(':') && !host.ends_with(']')) {
    throw UsageError(fmt::format("'{}' has no port; write an IPv6 address with a port as [::1]:7000", text));
  }
  return {host.empty() ? "" : parse_host(host), std::string(text.substr(colon + 1))};
}

std::string parse_host(std::string_view text) {
  std::string_view host = trim_whitespace(text);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto is_invalid = [](unsigned char byte) { return byte <= ' ' || byte == 0x7f || byte == '/' || byte == '@'; };
  if (host.empty() || host.size() > kMaxHostNameBytes || std::ranges::any_of(host, is_invalid)) {
    throw UsageError(fmt::format("invalid host '{}'; expected a host name or an IP address", text));
  }
  return std::string(host);
}

std::string parse_escapes(std::string_view text) {
  constexpr std::string_view kEscapeLetters = "rnt0\\";
  constexpr std::string_view kEscapedBytes{"\r\n\t\0\\", kEscapeLetters.size()};
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t index =
        text[i] == '\\' && i + 1 < text.size() ? kEscapeLetters.find(text[i + 1]) : std::string_view::npos;
    result += index == std::string_view::npos ? text[i] : kEscapedBytes[index];
    if (index != std::string_view::npos) ++i;
  }
  return result;
}

}  // namespace commands
