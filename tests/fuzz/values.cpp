// Times, sizes, ports, addresses and proxy URLs, as they appear on a command line, and pre-shared keys.
#include "commands/common/options/values.h"

#include <set>

#include "commands/common/net/proxy_options.h"
#include "commands/common/net/psk_text.h"
#include "reactor/base/subnet.h"
#include "tests/fuzz/fuzz.h"

namespace {

using namespace commands;

void run_ignoring_usage_error(auto check) {
  try {
    check();
  } catch (const UsageError&) {
  }
}

void check_addresses(const std::string& text) {
  const auto subnet = reactor::Subnet::parse(text);
  const auto address = reactor::SocketAddress::parse_ip(text, 7);
  if (!address) return;
  const auto reparsed = reactor::SocketAddress::parse_ip(address->host(), 7);
  require(reparsed && reparsed->ip_bytes() == address->ip_bytes(), "a formatted address parses to the same address");
  if (subnet && address->family() == reactor::Family::ipv4) {
    require(subnet->contains(*address), "an address is in its own range");
  }
}

}  // namespace

void fuzz(std::string_view input) {
  // An argument ends at its first NUL.
  const std::string text(input.substr(0, input.find('\0')));
  run_ignoring_usage_error([&] { require(parse_time(text) >= reactor::Duration::zero(), "a time is not negative"); });
  run_ignoring_usage_error([&] {
    const std::uint64_t size = parse_size(text);
    require(parse_size(std::to_string(size)) == size, "a formatted size parses to the same size");
  });
  run_ignoring_usage_error([&] { require(parse_number(text, 3, 900) - 3 <= 897, "a number is in its range"); });
  run_ignoring_usage_error([&] {
    const auto ports = parse_ports(text);
    require(!ports.empty() && std::set(ports.begin(), ports.end()).size() == ports.size(), "ports are distinct");
  });
  run_ignoring_usage_error([&] {
    const HostAndPort parts = split_address(text);
    require(text.contains(parts.host), "the host is part of the address");
  });
  run_ignoring_usage_error(
      [&] { require(text.contains(parse_host(text)), "only brackets and whitespace are removed"); });
  run_ignoring_usage_error([&] {
    const Proxy proxy = parse_proxy(text, "");
    require(!proxy.host.empty() && proxy.port != 0, "a proxy has a host and a port");
  });
  run_ignoring_usage_error([&] {
    // A key file can contain a NUL.
    const std::string key = parse_psk(input);
    require(key.size() >= reactor::kMinPskBytes && key.size() <= reactor::kMaxPskBytes, "a key's size is in range");
    require(to_lower(input).contains(format_psk(key)), "a key formats to its digits");
    require(!to_lower(redact_psks(input)).contains(format_psk(key)), "a key is redacted");
  });
  check_addresses(text);
}
