#pragma once

#include <variant>

#include "commands/common/options/config_parser.h"
#include "commands/connect/connect.h"
#include "commands/listen/listen.h"

namespace commands {

using NetcatConfig = std::variant<ConnectConfig, ListenConfig>;

// The command line of OpenBSD's nc, translated to the config of connect or listen.
//
// Scripts pass options to nc where they have no effect, so such an option is ignored and its value is not validated.
class NetcatParser final : public ConfigParser<NetcatConfig> {
 public:
  NetcatParser();
  CommandHelp get_help() const override;

 private:
  NetcatConfig build_config(const ParsedArguments& arguments) override;
  ConnectConfig build_connect_config(Operands operands) const;
  ListenConfig build_listen_config(Operands operands) const;
  TransportConfig build_transport_config() const;
  ServiceConfig build_service_config() const;

  const OptionHandle ipv4_ = options_.add_flag("-4", "Use IPv4 only");
  const OptionHandle ipv6_ = options_.add_flag("-6", "Use IPv6 only");
  const OptionHandle broadcast_ = options_.add_flag("-b", "With -u, allow sending to a broadcast address");
  const OptionHandle crlf_ = options_.add_flag("-C", "Send each bare LF as CRLF");
  const OptionHandle no_stdin_ = options_.add_flag("-d", "Do not read stdin");
  const OptionHandle line_interval_ =
      options_.add_option("-i", ValueKind::time, "TIME", "Wait for TIME between sent lines");
  const OptionHandle keep_open_ = options_.add_flag("-k", "With -l, serve one client after another");
  const OptionHandle listen_ = options_.add_flag("-l", "Listen instead of connecting");
  const OptionHandle shutdown_ = options_.add_flag("-N", "Half-close at EOF on stdin");
  const OptionHandle numeric_ = options_.add_flag("-n", "Do not resolve host names");
  const OptionHandle local_port_ =
      options_.add_option("-p", ValueKind::port, "PORT", "Connect from this port, or with -l listen on it");
  const OptionHandle quit_after_ = options_.add_option(
      "-q", ValueKind::time, "TIME",
      "At EOF on stdin, half-close, and exit once nothing has been received for TIME; a negative TIME disables -q");
  const OptionHandle local_host_ =
      options_.add_option("-s", ValueKind::host, "HOST", "Connect from this address, or with -l listen on it");
  const OptionHandle unix_socket_ = options_.add_flag("-U", "Use a Unix socket");
  const OptionHandle udp_ = options_.add_flag("-u", "Use UDP, or with -U a Unix datagram socket");
  const OptionHandle verbose_ = options_.add_flag("-v", "Print each connection on stderr");
  const OptionHandle max_reads_ = options_.add_option(
      "-W", ValueKind::number, "N", "Exit after receiving N datagrams, or after N reads from a stream");
  const OptionHandle timeout_ = options_.add_option(
      "-w", ValueKind::time, "TIME", "Fail if connecting takes TIME, and exit if no data is transferred for TIME");
  const OptionHandle proxy_type_ = options_.add_option("-X", ValueKind::text, "TYPE",
                                                       "The protocol of the proxy: 5 for SOCKS5, or connect for HTTP");
  const OptionHandle proxy_ = options_.add_option("-x", ValueKind::text, "HOST:PORT", "Connect through this proxy");
  const OptionHandle scan_ = options_.add_flag("-z", "Only test whether the ports are open");
};

}  // namespace commands
