#include "commands/wait/wait.h"

#include <fmt/core.h>

#include <algorithm>

#include "commands/common/runtime/runtime_options.h"
#include "commands/wait/wait_runner.h"

namespace commands {

CommandHelp WaitParser::get_help() const {
  return {
      "Wait until ports accept connections, then run a command",
      {"[OPTIONS] TARGET... [-- COMMAND...]"},
      {"Probes all targets concurrently, every 100 ms, until each has accepted a connection. It also retries a name "
       "that does not resolve yet, and a TCP port that closes the connection within 100 ms without sending data, as a "
       "port forwarder without a backend does. If -w expires, it lists the targets that are still down, and exits "
       "with status 1.",
       "It then replaces itself with the COMMAND after --, which keeps the process id and gets stdin unread. The exit "
       "status is 127 if COMMAND is not found, and 126 if it cannot be executed.",
       "--send and --expect accept the escapes \\r, \\n, \\t, \\0 and \\\\. With -u, a target is up once it replies. "
       "With --closed, a target is down once it refuses a connection or is unreachable, or, if it is on another "
       "machine, has answered no probe for 3 s. A DNS or proxy error does not count; through a proxy, only SOCKS5's "
       "'connection refused' does."},
      {{"Start a program once its server is up",
        "loopcat serve-echo 127.0.0.1 7000 &\nloopcat wait 127.0.0.1:7000 -- echo ready"},
       {"Use it as a container's entry point", "loopcat wait -w 1m db:5432 cache:6379 -- ./server"},
       {"Wait until Redis has loaded its data", "loopcat wait --send 'PING\\r\\n' --expect +PONG cache:6379"},
       {"Wait until the old server has released its port", "loopcat wait --closed localhost:8080"}}};
}

WaitParser::WaitParser() {
  options_.add_operand({"TARGET", "HOST:PORT, or the path of a Unix socket, which must contain a slash or start with @",
                        CompletionHint::hosts, Operand::Arity::repeated});
  options_.add_operand({"COMMAND", "A program and its arguments", CompletionHint::none, Operand::Arity::command_line});

  options_.begin_group("Waiting");
  timeout_ = options_.add_time("-w,--timeout", config_.timeout, "Time out after TIME; 0 is no limit");
  const OptionHandle expect =
      options_.add_text("--expect", "TEXT", config_.probe.expect, "A target is up only once its reply contains TEXT");
  const OptionHandle send =
      options_.add_text("--send", "TEXT", config_.probe.send, "With --expect or -u, send TEXT to request a reply");
  const OptionHandle closed =
      options_.add_flag("--closed", config_.waits_until_closed, "Wait until the targets no longer accept connections");
  options_.add_flag("-v,--verbose", config_.verbose,
                    "Print a line when each target is up, or with --closed when it is closed");
  add_runtime_options(options_, config_.runtime);

  options_.add_requirement({send}, {expect, transport_.udp});
  options_.add_conflict({expect}, closed);
  options_.add_conflict(transport_.tls.get_enabling_options(), closed);
}

WaitConfig WaitParser::build_config(const ParsedArguments& arguments) {
  connector_.finalize_config();
  config_.connector.is_probe = true;
  config_.connector.verbose = config_.verbose;
  // -w limits the whole wait, handshakes included.
  if (timeout_.is_set()) config_.connector.handshake_timeout = {};
  config_.probe.send = parse_escapes(config_.probe.send);
  config_.probe.expect = parse_escapes(config_.probe.expect);

  std::span operands(arguments.operands);
  if (arguments.separator_index) {
    config_.command.assign_range(operands.subspan(*arguments.separator_index));
    if (config_.command.empty()) throw UsageError("the command is missing after --");
    operands = operands.first(*arguments.separator_index);
  }
  while (!operands.empty()) {
    const std::size_t operand_count = starts_with_host_and_port(operands) ? 2 : 1;
    add_targets(Operands(std::from_range, operands.first(operand_count)));
    operands = operands.subspan(operand_count);
  }
  if (config_.targets.empty()) throw UsageError("the target is missing; expected HOST:PORT");
  return config_;
}

// A target may be two operands, HOST PORT, as in the other commands.
bool WaitParser::starts_with_host_and_port(std::span<const std::string> operands) const {
  if (operands.size() < 2) return false;
  const TransportConfig& transport = config_.connector.transport;
  const std::string& host = operands[0];
  const std::string& port = operands[1];
  const bool host_has_port = std::ranges::count(host, ':') == 1 || host.contains("]:");
  return !transport.is_path(host) && !host_has_port && !transport.is_path(port) && !port.contains(':');
}

void WaitParser::add_targets(const Operands& address) {
  try {
    auto [endpoint, ports] = config_.connector.parse_targets(address);
    for (const std::uint16_t port : ports) {
      endpoint.port = port;
      config_.targets.push_back(endpoint);
    }
  } catch (const UsageError& error) {
    const bool may_be_command = !config_.targets.empty() && config_.command.empty() && !address[0].contains(':');
    if (!may_be_command) throw;
    throw UsageError(fmt::format("{}; a command goes after --", error.what()));
  }
}

void run(const WaitConfig& config, Runtime& runtime) { runtime.make_owned<WaitRunner>(runtime, config); }

}  // namespace commands
