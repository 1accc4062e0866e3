#include "commands/common/net/client_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "commands/common/text/format.h"
#include "commands/common/text/strings.h"

namespace commands {

bool is_local_endpoint(const reactor::Endpoint& endpoint) {
  const std::string host = to_lower(endpoint.host);
  if (endpoint.family == reactor::Family::local || host == "localhost") return true;
  if (!reactor::SocketAddress::parse_ip(host, 0)) return false;
  return host.starts_with("127.") || host == "::1" || host == "0.0.0.0" || host == "::";
}

reactor::Endpoint ConnectorConfig::parse_target(const Operands& operands) const {
  const EndpointSpec target = parse_targets(operands);
  if (target.ports.size() > 1) {
    throw UsageError(fmt::format("{} ports were given; expected one, except with connect -z", target.ports.size()));
  }
  return target.endpoint;
}

EndpointSpec ConnectorConfig::parse_targets(const Operands& operands) const {
  const bool is_path = !operands.empty() && transport.is_path(operands[0]);
  if (!is_path && operands.size() == 1 && operands[0].find_first_of(":/") == std::string::npos) {
    throw UsageError(fmt::format("incomplete address '{}'; expected HOST PORT or HOST:PORT", operands[0]));
  }
  EndpointSpec target = transport.parse_endpoint(operands);
  if (is_path) {
    if (proxy.server || !source_host.empty()) throw UsageError("-x and -s cannot be used with the path " + operands[0]);
    return target;
  }
  if (target.endpoint.host.empty()) throw UsageError(fmt::format("the host is missing in '{}'", operands[0]));
  if (std::ranges::contains(target.ports, 0)) throw UsageError("port 0 is out of range; expected 1 to 65535");
  return target;
}

ConnectorOptions::ConnectorOptions(OptionSet& options, ConnectorConfig& config, const TransportOptions& transport,
                                   ConnectionCount connection_count)
    : proxy(options), config_(config) {
  options.begin_group(kConnectingGroup);
  source_host = options.add_host("-s,--source", "HOST", config.source_host, "Connect from this local address");
  if (connection_count == ConnectionCount::one) {
    source_port = options.add_option("-p,--source-port", ValueKind::port, "PORT", "Connect from this local port",
                                     [&config](const std::string& value) { config.source_port = parse_port(value); });
  }
  options.add_conflict({source_host, source_port, proxy.url}, transport.unix_socket);
  options.add_conflict({proxy.url}, transport.udp);
}

OptionHandle ConnectorOptions::add_timeout_option(OptionSet& options, std::string help) {
  const OptionHandle option =
      options.add_option("-w,--timeout", ValueKind::time, "TIME", std::move(help),
                         [this](const std::string& value) { config_.set_timeout(parse_time(value)); });
  if (config_.timeout != reactor::Duration::zero()) option.set_default_text(format_duration(config_.timeout));
  return option;
}

}  // namespace commands
