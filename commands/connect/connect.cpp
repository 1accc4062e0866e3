#include "commands/connect/connect.h"

#include <unistd.h>

#include "commands/common/runtime/runtime_options.h"
#include "commands/connect/connect_client.h"
#include "commands/connect/port_scan.h"

namespace commands {
namespace {

// How long -u waits for replies after EOF on stdin, unless -q or -w is given.
constexpr reactor::Duration kDefaultDatagramQuitDelay = std::chrono::seconds(1);

void start_scan(const ConnectConfig& config, Runtime& runtime) {
  PortScan::Settings settings{
      .target = config.target, .retry_timeout = config.retry_timeout, .verbose = config.service.verbose};
  if (config.connector.timeout > reactor::Duration::zero())
    settings.probe_settings.reply_timeout = config.connector.timeout;
  settings.probe_settings.is_no_reply_open = config.service.nc_compatibility;
  runtime.make_owned<PortScan>(runtime, config.connector, std::move(settings));
}

}  // namespace

CommandHelp ConnectParser::get_help() const {
  return {
      "Connect to a peer, send it stdin, and write what it sends to stdout",
      {"[OPTIONS] HOST PORT", "[OPTIONS] -U PATH"},
      {"Connects to HOST and copies bytes in both directions, unchanged. At EOF on stdin, it half-closes the "
       "connection and reads until the peer closes it. Exit status 0 means that the peer's kernel acknowledged every "
       "byte of stdin, and that every received byte was written.",
       "With -z, it only tests whether ports are open. PORT may then be a list with ranges. Up to 1,024 ports are "
       "tested at a time, and -v reports them in order. The exit status is 0 if any port is open, and 1 if none is. A "
       "UDP port counts as open only if it replies to an empty datagram within the time of -w, by default 1 s.",
       "With -u, each read from stdin is sent as one datagram. After EOF on stdin, it exits once no reply has arrived "
       "for the time of -q or -w, by default 1 s; with a time of 0, it does not wait. The exit status is 1 if the peer "
       "refuses a datagram, and 3 if the kernel dropped incoming datagrams.",
       "With --exec, the exit status is that of the command, unless the connection fails. If the command fails, the "
       "peer receives its output and then a reset. If the connection fails, the command is terminated without reading "
       "EOF."},
      {{"Send a file; the exit status shows whether it was delivered",
        "loopcat listen 127.0.0.1 7000 > copy.tar &\nloopcat connect 127.0.0.1 7000 < backup.tar"},
       {"Make an HTTP request over TLS",
        "printf 'GET / HTTP/1.0\\nHost: example.org\\n\\n' |\n"
        "  loopcat connect -C --tls --no-shutdown example.org 443"},
       {"List the open ports", "loopcat discard 127.0.0.1 7001 &\nloopcat connect -zv 127.0.0.1 7000-7003"},
       {"Send a statsd counter", "echo 'deploys:1|c' | loopcat connect -u -q0 192.0.2.7 8125"},
       {"Use ssh through a SOCKS5 proxy",
        "ssh -o ProxyCommand='loopcat connect -x socks5://192.0.2.1:1080 %h %p' example.org"}}};
}

ConnectParser::ConnectParser() {
  options_.add_operand(
      {"HOST", "A host name or an IP address; HOST:PORT and [::1]:PORT work too", CompletionHint::hosts_or_paths});
  options_.add_operand(
      {"PORT", "A port number or a service name; with -z, a list such as 22,8000-8100", CompletionHint::services});

  options_.begin_group(kConnectingGroup);
  const OptionHandle scan =
      options_.add_flag("-z,--scan", config_.scan, "Only test whether the ports are open, and send no data");
  const OptionHandle retry =
      options_.add_time("--retry", config_.retry_timeout,
                        "Retry for TIME while the peer refuses the connection; -w applies to each attempt");
  add_runtime_options(options_, config_.runtime);

  options_.add_conflict({service_.shutdown, service_.no_shutdown, service_.quit_after, service_.max_reads,
                         service_.crlf, service_.line_interval, service_.lines, service_.datagram_size, service_.exec,
                         service_.edit, service_.hex_dump, service_.progress, service_.limit_rate},
                        scan);
  options_.add_conflict({retry}, transport_.udp, /*unless=*/{scan});
  options_.add_requirement({service_.lines}, {transport_.udp});
}

ConnectConfig ConnectParser::build_config(const ParsedArguments& arguments) {
  connector_.finalize_config();
  return finalize_connect_config(config_, arguments.operands);
}

ConnectConfig finalize_connect_config(ConnectConfig config, const Operands& address) {
  ConnectorConfig& connector = config.connector;
  ServiceConfig& service = config.service;
  finalize_service_config(service, connector.transport);
  if (config.scan) {
    config.target = connector.parse_targets(address);
  } else {
    config.target.endpoint = connector.parse_target(address);
    config.target.ports = {config.target.endpoint.port};
  }

  if (service.timeout) connector.set_timeout(*service.timeout);
  connector.verbose = service.verbose;
  connector.is_probe = config.scan;
  service.policy.is_idle_timeout_eof = service.nc_compatibility;
  if (!service.uses_datagrams) {
    service.warns_of_idle_peer = !config.scan && !service.always_shutdown && isatty(STDERR_FILENO) != 0;
  } else if (!service.policy.quit_after) {
    service.policy.quit_after = service.timeout.value_or(kDefaultDatagramQuitDelay);
  }
  return config;
}

void run(const ConnectConfig& config, Runtime& runtime) {
  if (config.scan) return start_scan(config, runtime);
  runtime.make_owned<ConnectClient>(runtime, config);
}

}  // namespace commands
