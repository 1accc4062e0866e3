#include "commands/netcat/netcat.h"

#include <cstdint>

#include "commands/common/text/strings.h"

namespace commands {

CommandHelp NetcatParser::get_help() const {
  return {
      "Replace OpenBSD's nc, with compatible options and defaults",
      {"[OPTIONS] HOST PORT", "-l [OPTIONS] [HOST] PORT"},
      {"Runs connect, or with -l listen, with the options of OpenBSD's nc. It also runs when the binary is invoked as "
       "nc. An unsupported option is an error that names the option.",
       "It keeps the behavior that scripts depend on. It does not half-close without -N or -q. If -w expires while "
       "all sent data is acknowledged, the exit status is 0. With -l, -w does not limit the wait for a client. -zu "
       "succeeds unless the datagram is refused.",
       "Unlike nc, it does not exit with status 0 after losing data, and -q counts from the last received byte."},
      {{"Send a file", "loopcat nc -l 127.0.0.1 7000 > copy.tar &\nloopcat nc -N 127.0.0.1 7000 < backup.tar"},
       {"Make scripts that call nc use loopcat", "ln -s \"$(command -v loopcat)\" ~/.local/bin/nc"}}};
}

NetcatParser::NetcatParser() {
  options_.add_operand({"HOST", "A host name or an IP address, or with -U a path; with -l, all interfaces by default",
                        CompletionHint::hosts_or_paths, Operand::Arity::optional});
  options_.add_operand(
      {"PORT", "A port number or a service name; with -z, any number of ports and ranges", CompletionHint::services});

  options_.add_requirement({keep_open_}, {listen_});
  options_.add_conflict({scan_, proxy_, proxy_type_}, listen_);
  options_.add_conflict({ipv6_}, ipv4_);
  options_.add_conflict({ipv4_, ipv6_, local_host_, local_port_, proxy_}, unix_socket_);
  options_.add_conflict_with_all({ipv6_, unix_socket_}, {udp_, broadcast_});
  options_.add_conflict({proxy_}, udp_);
}

NetcatConfig NetcatParser::build_config(const ParsedArguments& arguments) {
  if (listen_.is_set()) return build_listen_config(arguments.operands);
  return build_connect_config(arguments.operands);
}

ConnectConfig NetcatParser::build_connect_config(Operands operands) const {
  ConnectConfig config{
      .connector = {.transport = build_transport_config()}, .service = build_service_config(), .scan = scan_.is_set()};
  if (local_host_.is_set()) config.connector.source_host = local_host_.parse_value(parse_host);
  if (local_port_.is_set()) config.connector.source_port = local_port_.parse_value(parse_port);
  if (proxy_.is_set()) {
    const auto parse_type = [](std::string_view value) { return parse_choice(value, get_proxy_types()); };
    const std::string type = proxy_type_.is_set() ? proxy_type_.parse_value(parse_type) : "";
    config.connector.proxy = make_proxy_config(proxy_.parse_value(parse_text), type);
  }
  // -z takes any number of port operands, which become one list.
  while (config.scan && operands.size() > 2) {
    operands[1] += "," + operands[2];
    operands.erase(operands.begin() + 2);
  }
  return finalize_connect_config(std::move(config), operands);
}

ListenConfig NetcatParser::build_listen_config(Operands operands) const {
  if (local_host_.is_set()) operands.insert(operands.begin(), local_host_.value());
  if (local_port_.is_set()) operands.push_back(local_port_.value());
  return finalize_listen_config(
      {.listener = {.transport = build_transport_config()}, .service = build_service_config()}, operands);
}

TransportConfig NetcatParser::build_transport_config() const {
  return {.ipv4 = ipv4_.is_set(),
          .ipv6 = ipv6_.is_set(),
          .numeric = numeric_.is_set() && !unix_socket_.is_set(),
          .udp = udp_.is_set(),
          .broadcast = broadcast_.is_set() && udp_.is_set(),
          .unix_socket = unix_socket_.is_set()};
}

ServiceConfig NetcatParser::build_service_config() const {
  ServiceConfig service{.no_stdin = no_stdin_.is_set(),
                        .nc_compatibility = true,
                        .keep_open = keep_open_.is_set(),
                        .verbose = verbose_.is_set()};
  if (timeout_.is_set()) service.timeout = timeout_.parse_value(parse_time);
  if (scan_.is_set()) return service;

  // In a stream, -W counts reads. Scripts use -W1 to get a server's greeting.
  const auto parse_count = [](std::string_view value) { return parse_number(value, 1, UINT32_MAX); };
  if (max_reads_.is_set()) service.max_read_count = max_reads_.parse_value(parse_count);

  if (!service.no_stdin) {
    const bool has_quit_time = quit_after_.is_set() && !trim_whitespace(quit_after_.value()).starts_with('-');
    if (has_quit_time) service.policy.quit_after = quit_after_.parse_value(parse_time);
    if (line_interval_.is_set()) service.line_interval = line_interval_.parse_value(parse_time);
    service.crlf = crlf_.is_set();
    service.always_shutdown = !udp_.is_set() && (shutdown_.is_set() || has_quit_time);
  }
  service.no_shutdown = !udp_.is_set() && !service.always_shutdown;
  return service;
}

}  // namespace commands
