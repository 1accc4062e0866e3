#include "commands/relay/relay.h"

#include <fmt/core.h>

#include <algorithm>

#include "commands/common/net/server.h"
#include "commands/common/text/strings.h"
#include "commands/relay/target_connector.h"

namespace commands {
namespace {

bool needs_dns_lookup(const RelayConfig& config) {
  const std::optional<Proxy>& proxy = config.connector.proxy.server;
  return config.target.family != reactor::Family::local &&
         !reactor::SocketAddress::parse_ip(proxy ? proxy->host : config.target.host, 0);
}

// If the target is the relay itself, each client starts a chain of connections that exhausts the file descriptors.
bool is_target_own_address(const RelayConfig& config) {
  const EndpointSpec& listen = config.server.listen.endpoint_spec;
  const reactor::Endpoint& target = config.target;
  if (target.family == reactor::Family::local) return listen.endpoint.host == target.host;
  if (config.connector.proxy.server || !std::ranges::contains(listen.ports, target.port)) return false;
  const std::string listen_host = to_lower(listen.endpoint.host);
  const std::string target_host = to_lower(target.host);
  if (listen_host == target_host) return true;
  if (!is_local_endpoint(target)) return false;
  const bool reaches_ipv4 = !target_host.contains(':');
  const bool reaches_ipv6 = target_host.contains(':') || target_host == "localhost";
  // The rest of 127.0.0.0/8 reaches only a socket that is bound to the wildcard address.
  const bool reaches_localhost = !target_host.starts_with("127.") || target_host == "127.0.0.1";
  if (listen_host.empty() || listen_host == "localhost") return reaches_localhost;
  if (listen_host == "::" || listen_host == "::1") return reaches_ipv6;
  return reaches_ipv4 && (listen_host == "0.0.0.0" || (listen_host == "127.0.0.1" && reaches_localhost));
}

}  // namespace

CommandHelp RelayParser::get_help() const {
  return {"Forward each client's connection to a target",
          {"[OPTIONS] LISTEN TARGET"},
          {"Opens a connection to TARGET for each client, and forwards data, half-closes and resets in both "
           "directions. Without a host in LISTEN, it listens on loopback only. An address that contains a slash or "
           "starts with @ is a Unix socket.",
           "If connecting to the target fails, only that client is reset. Unless one side uses TLS, bulk data is not "
           "copied out of the kernel. --tls applies to the clients, and --target-tls to the target.",
           "After SIGINT or SIGTERM, open connections have the time of --drain to close. The remaining ones are "
           "reset, so that no peer mistakes a truncated stream for a complete one."},
          {{"Forward a port",
            "loopcat serve-echo 127.0.0.1 7000 &\nloopcat relay 127.0.0.1:7001 127.0.0.1:7000 &\n"
            "echo hello | loopcat connect 127.0.0.1 7001"},
           {"Expose a Unix socket on a loopback port", "loopcat relay 5433 /run/postgresql/.s.PGSQL.5432"},
           {"Terminate TLS for a plain-text server",
            "loopcat relay --tls --cert site.crt --key site.key 0.0.0.0:8443 127.0.0.1:8080"},
           {"Connect a plain-text client to a TLS server", "loopcat relay --target-tls 6379 example.org:6380"}}};
}

RelayParser::RelayParser() {
  options_.add_operand(
      {"LISTEN", "[HOST:]PORT or a path to listen on; without HOST, loopback only", CompletionHint::hosts});
  options_.add_operand({"TARGET", "HOST:PORT or a path to connect to", CompletionHint::hosts});

  options_.begin_group(kConnectingGroup);
  connector_.add_timeout_option(options_, "Reset a client if connecting to the target takes TIME; 0 is no limit");
  connector_.source_host.set_help("Connect to the target from this local address");
  server_.drain_timeout.set_help(
      "After SIGINT or SIGTERM, wait at most TIME for connections to close, then reset them");
  server_.transport.tls.allow_eof.set_help(
      "Treat EOF without close_notify as a normal close, from clients and from the target");
}

RelayConfig RelayParser::build_config(const ParsedArguments& arguments) {
  const Operands& operands = arguments.operands;
  if (operands.size() < 2)
    throw UsageError("an address is missing; expected LISTEN TARGET, such as 8080 example.org:80");
  // Either address may be two operands, HOST PORT, as in the other commands.
  const bool is_target_one_operand = operands.size() == 2 || operands.back().find_first_of(":/@") != std::string::npos;
  const auto target_begin = operands.end() - (is_target_one_operand ? 1 : 2);

  server_.finalize_config({operands.begin(), target_begin}, ListenerConfig::DefaultHost::loopback);
  ListenerConfig& listen = config_.server.listen;
  // A TLS 1.2 client can learn of the target's EOF only from close_notify, which closes both directions.
  listen.transport.tls.settings.half_close_tls12 = true;

  finalize_connector_config();
  config_.target = config_.connector.parse_target({target_begin, operands.end()});
  if (is_target_own_address(config_)) {
    throw UsageError(fmt::format("the target {} is the relay's own address", config_.target.to_string()));
  }
  // One descriptor is for the target's socket. The other two are released immediately, for the DNS lookup to use.
  listen.reserved_fd_count = needs_dns_lookup(config_) ? 3 : 1;
  return config_;
}

// Copies the options that apply to both sides from the listener's config.
void RelayParser::finalize_connector_config() {
  const TransportConfig& listen_transport = config_.server.listen.transport;
  TransportConfig& target_transport = config_.connector.transport;
  target_transport.ipv4 = listen_transport.ipv4;
  target_transport.ipv6 = listen_transport.ipv6;
  target_transport.numeric = listen_transport.numeric;
  target_transport.detects_paths = listen_transport.detects_paths;
  target_transport.tls.settings.allow_eof = listen_transport.tls.settings.allow_eof;
  config_.connector.verbose = config_.server.verbose;
  connector_.finalize_config();
}

void run(const RelayConfig& config, Runtime& runtime) {
  TargetConnector& connector = runtime.make_owned<TargetConnector>(config.connector, config.target);
  runtime.make_owned<Server>(runtime, config.server,
                             [&connector](reactor::Channel& client) { connector.add_client(client); });
}

}  // namespace commands
