#include "commands/common/net/listener_options.h"

#include <fmt/core.h>

#include "commands/common/text/strings.h"

namespace commands {
namespace {

std::vector<reactor::Subnet> parse_subnets(std::string_view text) {
  std::vector<reactor::Subnet> subnets;
  for (const std::string& item : split(text, ',')) {
    const auto subnet = reactor::Subnet::parse(trim_whitespace(item));
    if (!subnet) {
      throw UsageError(fmt::format("invalid subnet '{}'; expected an IP address, or a range such as 10.0.0.0/8", item));
    }
    subnets.push_back(*subnet);
  }
  return subnets;
}

}  // namespace

void ListenerConfig::set_address(const Operands& operands, DefaultHost default_host) {
  endpoint_spec = transport.parse_endpoint(operands);
  endpoint_spec.endpoint.loopback_by_default = default_host == DefaultHost::loopback;
  if (!allow.empty() && endpoint_spec.endpoint.family == reactor::Family::local) {
    throw UsageError("--allow cannot be used with the path " + endpoint_spec.endpoint.host);
  }
}

void add_listen_operands(OptionSet& options, std::string host_help) {
  options.add_operand({"HOST", std::move(host_help), CompletionHint::hosts_or_paths, Operand::Arity::optional});
  options.add_operand({"PORT", "A port number or a service name, or a list such as 7000,7010-7019; 0 picks a free port",
                       CompletionHint::services});
}

ListenerOptions::ListenerOptions(OptionSet& options, ListenerConfig& config, const TransportOptions& transport) {
  options.begin_group(kListeningGroup);
  allow = options.add_option("--allow", ValueKind::text, "CIDR",
                             "Serve only clients in these subnets, such as 10.0.0.0/8, and reset other connections",
                             [&config](const std::string& value) { config.allow.append_range(parse_subnets(value)); });
  allow.set_repeat_policy(RepeatPolicy::append);
  max_connections = options.add_number("--max-connections", config.max_connections, 1, 100'000'000,
                                       "Reset new connections while N are open");
  backlog = options.add_number("--backlog", config.backlog, 1, 1'000'000,
                               "Let the kernel queue N connections that have not been accepted yet");
  quiet = options.add_flag("--quiet", config.quiet, "Do not print the 'Listening on' lines");

  options.add_conflict({allow}, transport.unix_socket);
  options.add_conflict({backlog, max_connections}, transport.udp);
}

}  // namespace commands
