#include "commands/common/session/service_options.h"

#include <fmt/core.h>

#include <cassert>
#include <filesystem>

namespace commands {
namespace {

bool is_stdio_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored) &&
         (equivalent(path, "/dev/stdin", ignored) || equivalent(path, "/dev/stdout", ignored));
}

}  // namespace

void finalize_service_config(ServiceConfig& service, TransportConfig& transport) {
  const std::string& dump_path = service.hex_dump_path;
  if (!dump_path.empty() && dump_path != "-" && service.exec_command.empty() && is_stdio_file(dump_path)) {
    throw UsageError(
        fmt::format("--hex-dump: {} is also stdin or stdout, so the dump would overwrite the data", dump_path));
  }

  TerminationPolicy& policy = service.policy;
  policy.idle_timeout = service.timeout.value_or(reactor::Duration::zero());
  // Servers with STARTTLS close the session at close_notify, and drop their pending replies.
  if (service.no_shutdown || !transport.tls.starttls.empty()) policy.half_close = TerminationPolicy::HalfClose::never;
  if (service.always_shutdown) policy.half_close = TerminationPolicy::HalfClose::always;
  if (service.max_read_count > 0 || transport.udp) policy.input_wait = TerminationPolicy::InputWait::while_ready;
  transport.tls.settings.half_close_tls12 = service.always_shutdown || !service.exec_command.empty();

  service.uses_datagrams = policy.is_datagram = transport.udp;
  if (!transport.udp) return;
  policy.half_close = TerminationPolicy::HalfClose::never;
  if (service.datagram_size == 0) {
    service.datagram_size = transport.ipv6 ? ServiceConfig::kMaxIpv6DatagramBytes : ServiceConfig::kMaxDatagramBytes;
  }
}

ServiceOptions::ServiceOptions(OptionSet& options, ServiceConfig& config, const TransportOptions& transport,
                               Role role) {
  assert(role != Role::client_or_server);
  const bool is_client = role == Role::client;
  add_termination_options(options, config, is_client);
  add_data_options(options, config, is_client);
  add_diagnostics_options(options, config, is_client);

  options.add_conflict({no_shutdown}, shutdown);
  options.add_conflict({no_progress}, progress);
  options.add_conflict({crlf, line_interval, edit, datagram_size}, no_stdin);
  options.add_conflict({no_stdin, edit}, exec);
  options.add_conflict({progress}, edit);
  options.add_conflict({shutdown, no_shutdown, limit_rate}, transport.udp);
  options.add_requirement({datagram_size, max_reads}, {transport.udp});
}

void ServiceOptions::add_termination_options(OptionSet& options, ServiceConfig& config, bool is_client) {
  options.begin_group(kTerminationGroup);
  no_stdin =
      options.add_flag("-d,--no-stdin", config.no_stdin, "Do not read stdin: send nothing, and do not half-close");
  shutdown = options.add_flag("-N,--shutdown", config.always_shutdown,
                              fmt::format("Half-close as soon as the input ends, and before the exit status of --exec "
                                          "is known; do so even without stdin{} with TLS 1.2",
                                          is_client ? ", after --starttls, or" : " or"));
  no_shutdown = options.add_flag("--no-shutdown", config.no_shutdown, "Do not half-close at EOF on stdin");
  quit_after =
      options.add_time("-q,--quit-after", config.policy.quit_after,
                       "After EOF on stdin, exit once all data is acknowledged and nothing has been received for TIME");
  options.add_time(
      "-w,--timeout,--wait", config.timeout,
      is_client ? "Time out if connecting takes TIME, or if no data is transferred for TIME after that; 0 is no limit"
                : "Time out if no client connects within TIME, or if no data is transferred for TIME after that; 0 is "
                  "no limit");
  max_reads = options.add_number("-W,--max-datagrams", config.max_read_count, 1, UINT32_MAX,
                                 "With -u, exit after receiving N datagrams");
}

void ServiceOptions::add_data_options(OptionSet& options, ServiceConfig& config, bool is_client) {
  options.begin_group(kDataGroup);
  crlf = options.add_flag("-C,--crlf", config.crlf, "Send each bare LF as CRLF");
  line_interval = options.add_time("-i,--delay", config.line_interval, "Wait for TIME between sent lines");
  limit_rate = options.add_size("--limit-rate", config.max_bytes_per_second, kMaxBytesPerSecond,
                                fmt::format("Transfer at most SIZE bytes a second in each direction{}",
                                            is_client ? "" : "; with -k, over all clients"));
  lines = options.add_flag(
      "--lines", config.is_line_mode,
      fmt::format("With -u, map each line to one datagram, in both directions{}",
                  is_client ? "" : "; with -k, serve all clients concurrently and merge their complete lines"));
  datagram_size = options.add_size("--datagram-size", config.datagram_size, ServiceConfig::kMaxIpv6DatagramBytes,
                                   "With -u, send at most SIZE bytes per datagram");
  datagram_size.set_default_text("65507; 65527 with -6");
  exec =
      options.add_text("--exec,--sh-exec", "COMMAND", config.exec_command,
                       fmt::format("Run COMMAND with /bin/sh, and connect the peer to it instead of stdin and stdout; "
                                   "LOOPCAT_PEER_HOST and LOOPCAT_PEER_PORT hold the peer's address{}",
                                   is_client ? "" : ". Listens on loopback only, unless HOST is given"));
  edit = options.add_flag("--edit", config.uses_line_editor,
                          "On a terminal, edit lines with readline, below the peer's output");
}

void ServiceOptions::add_diagnostics_options(OptionSet& options, ServiceConfig& config, bool is_client) {
  options.begin_group(kDiagnosticsGroup);
  options.add_flag("-v,--verbose", config.verbose,
                   is_client
                       ? "Print the connection and the negotiated TLS parameters on stderr; with -z, each port's result"
                       : "Print the listening addresses, each connection and its negotiated TLS parameters on stderr");
  hex_dump = options.add_file("--hex-dump", config.hex_dump_path,
                              "Write both directions to FILE in hex, with time and offset; - is stderr");
  progress = options.add_flag(
      "--progress", config.progress,
      "Show bytes, rate and remaining time; on a terminal, a file transfer shows them after 1 s by default");
  no_progress = options.add_flag("--no-progress", config.no_progress, "Never show progress");
}

}  // namespace commands
