#include "commands/listen/listen.h"

#include <algorithm>

#include "commands/common/runtime/runtime_options.h"
#include "commands/listen/connection_dispatcher.h"
#include "reactor/transport/child/child_process.h"

namespace commands {
namespace {

void set_listen_policy(ServiceConfig& service) {
  using InputWait = TerminationPolicy::InputWait;
  TerminationPolicy& policy = service.policy;
  // Datagrams have no EOF, so the idle timeout is their normal termination.
  policy.is_idle_timeout_eof = service.nc_compatibility || service.uses_datagrams;
  if (service.uses_datagrams || !service.exec_command.empty()) return;
  policy.is_receiver = true;
  policy.keeps_output_open = service.keep_open;
  if (policy.input_wait != InputWait::until_eof) return;
  if (service.nc_compatibility) policy.input_wait = InputWait::until_eof_unless_idle;
  if (service.keep_open) policy.input_wait = InputWait::once_started;
}

}  // namespace

CommandHelp ListenParser::get_help() const {
  return {
      "Accept a connection, send it stdin, and write what it sends to stdout",
      {"[OPTIONS] [HOST] PORT", "[OPTIONS] -U PATH"},
      {"Accepts one connection, and then copies bytes in both directions as connect does. Exit status 0 means that the "
       "peer's kernel acknowledged every byte of stdin, and that every received byte was written. If the sender dies "
       "during the transfer, the exit status is 3.",
       "With -k, it serves one client after another, and keeps stdout open. A client that has received part of stdin "
       "receives all of it, unless it has half-closed, another client is waiting, and stdin has been idle for 2 s; "
       "then it is reset. Any other client is closed once it has sent EOF and stdin has no data ready. If a connection "
       "fails, the error is printed and the next client is served. With --lines or --exec as well, all clients are "
       "served concurrently; --lines then does not read stdin. On SIGINT or SIGTERM, it writes the received data, "
       "resets unfinished connections and exits with status 0, or with 4 if stdout is still blocked after --drain.",
       "With --exec, it listens on loopback only unless HOST is given, because every client can run the command. If "
       "the command fails, the peer receives its output and then a reset. If the connection fails, the command never "
       "reads EOF: it and its descendants get SIGTERM after 1.5 s, and SIGKILL 2 s later. Without -k, the exit status "
       "is that of the command, unless the connection fails. With -k, at most 1,024 commands run concurrently, unless "
       "--max-connections is given.",
       "With -u, it receives datagrams from any sender, and sends stdin to the most recent sender. It runs until -W, "
       "-q, -w or a signal stops it. If the kernel dropped datagrams, it reports that, and exits with status 3 instead "
       "of 0."},
      {{"Receive a file", "loopcat listen 127.0.0.1 7000 > copy.tar &\nloopcat connect 127.0.0.1 7000 < backup.tar"},
       {"Collect log lines from many concurrent senders",
        "loopcat listen -k --lines 127.0.0.1 7000 >> all.log &\necho started | loopcat connect 127.0.0.1 7000"},
       {"Send the time to each client",
        "loopcat listen -k --exec date 127.0.0.1 7000 &\nloopcat connect -d 127.0.0.1 7000"},
       {"Capture syslog", "loopcat listen -u --lines 5514 >> syslog.txt"},
       {"Receive over TLS with a generated certificate, and print its digest for the sender's --pin",
        "loopcat listen --tls 7443 > secrets.tar"}}};
}

ListenParser::ListenParser() {
  add_listen_operands(options_,
                      "The name or address to listen on; by default, all interfaces, or loopback with --exec");

  options_.begin_group("Multiple clients");
  const OptionHandle keep_open = options_.add_flag("-k,--keep-open", config_.service.keep_open,
                                                   "Serve one client after another, and keep stdout open");
  const OptionHandle drain = options_.add_time(
      "--drain", config_.drain_timeout, "With -k, after SIGINT or SIGTERM, write the received data for at most TIME");
  listener_.max_connections.set_help("With -k, reset new connections while N are open");
  listener_.quiet.set_help("Do not print the 'Listening on' lines, even with -v or port 0");
  add_runtime_options(options_, config_.runtime);

  options_.add_requirement({listener_.max_connections, drain}, {keep_open});
  options_.add_requirement({service_.lines}, {transport_.udp, keep_open});
  options_.add_conflict({service_.shutdown, service_.no_shutdown, service_.quit_after, service_.crlf,
                         service_.line_interval, service_.exec, service_.edit, service_.progress},
                        service_.lines, /*unless=*/{transport_.udp});
  options_.add_conflict_with_all({service_.progress}, {keep_open, service_.exec});
  // One command receives the datagrams of all senders.
  options_.add_conflict_with_all({keep_open}, {transport_.udp, service_.exec});
}

ListenConfig ListenParser::build_config(const ParsedArguments& arguments) {
  return finalize_listen_config(config_, arguments.operands);
}

ListenConfig finalize_listen_config(ListenConfig config, const Operands& address) {
  using DefaultHost = ListenerConfig::DefaultHost;
  ListenerConfig& listener = config.listener;
  ServiceConfig& service = config.service;
  const bool has_command = !service.exec_command.empty();
  listener.set_address(address, has_command ? DefaultHost::loopback : DefaultHost::all_interfaces);
  finalize_service_config(service, listener.transport);
  set_listen_policy(service);

  service.has_connection_limit = listener.max_connections > 0;
  config.runtime.is_server = service.keep_open;
  if (service.keep_open && has_command) listener.reserved_fd_count = reactor::ChildProcess::kFdCount;
  listener.verbose = service.verbose;
  const bool has_ephemeral_port =
      !listener.transport.unix_socket && std::ranges::contains(listener.endpoint_spec.ports, 0);
  if (!service.verbose && !has_ephemeral_port) listener.quiet = true;
  return config;
}

void run(const ListenConfig& config, Runtime& runtime) {
  ConnectionDispatcher::Timeouts timeouts;
  // In nc, -w does not limit the wait for a client, and a signal terminates the process.
  if (!config.service.nc_compatibility) {
    timeouts.accept = config.service.policy.idle_timeout;
    if (config.service.keep_open) timeouts.drain = config.drain_timeout;
  }
  runtime.make_owned<ConnectionDispatcher>(runtime, config.listener, config.service, timeouts);
}

}  // namespace commands
