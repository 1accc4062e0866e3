#include "commands/common/net/transport_options.h"

#include <fmt/core.h>

#include "commands/common/text/strings.h"

namespace commands {

using reactor::Family;

bool TransportConfig::is_path(std::string_view operand) const {
  if (!detects_paths) return unix_socket;
  return operand.starts_with('@') || (operand.contains('/') && !operand.contains("://"));
}

EndpointSpec TransportConfig::parse_endpoint(const Operands& operands) const {
  if (operands.empty() || operands[0].empty()) throw UsageError("the address is missing");
  const bool has_path = is_path(operands[0]);
  check_operand_count(operands, has_path ? 1 : 2);
  if (has_path) {
    try {
      reactor::SocketAddress::from_path(operands[0]);
    } catch (const reactor::Error& error) {
      throw UsageError(error.what());
    }
    return {{operands[0], 0, Family::local}, {0}};
  }
  if (operands[0].starts_with('/') || operands[0].starts_with("./")) {
    throw UsageError(fmt::format("'{}' is a path; a Unix socket requires -U", operands[0]));
  }
  const HostAndPort address =
      operands.size() == 2 ? HostAndPort{parse_host(operands[0]), operands[1]} : split_address(operands[0]);
  const bool is_bare_host = operands.size() == 1 && address.host.empty() &&
                            (address.port.contains('.') || to_lower(address.port) == "localhost");
  if (is_bare_host) throw UsageError(fmt::format("the port is missing after '{}'", address.port));
  std::vector<std::uint16_t> ports = parse_ports(address.port);
  const Family family = ipv4 ? Family::ipv4 : ipv6 ? Family::ipv6 : Family::none;
  return {{address.host, ports.front(), family, numeric}, std::move(ports)};
}

reactor::SocketOptions TransportConfig::get_socket_options() const {
  return {.protocol = udp ? reactor::Protocol::datagram : reactor::Protocol::stream,
          .max_unsent_bytes = max_unsent_bytes,
          .broadcast = broadcast};
}

TransportOptions::TransportOptions(OptionSet& options, TransportConfig& config, Features features,
                                   TlsConfig* target_tls)
    : tls(features.is_psk_only ? TlsOptions::add_psk_only(options, config.tls, features.role)
                               : TlsOptions(options, config.tls, features.role)) {
  config.detects_paths = features.detects_paths;

  options.begin_group(kAddressGroup);
  const OptionHandle ipv4 = options.add_flag("-4,--ipv4", config.ipv4, "Use IPv4 only");
  const OptionHandle ipv6 = options.add_flag("-6,--ipv6", config.ipv6, "Use IPv6 only");
  const OptionHandle numeric = options.add_flag("-n,--numeric,--nodns", config.numeric, "Do not resolve host names");
  if (!features.detects_paths) {
    unix_socket = options.add_flag("-U,--unix,--unixsock", config.unix_socket,
                                   "Use a Unix socket: the address is a path, or @NAME for an abstract socket");
  }
  OptionHandle broadcast;
  if (features.has_datagrams && !features.is_psk_only) {
    udp = options.add_flag("-u,--udp", config.udp, "Use UDP, or a Unix datagram socket if the address is a path");
    broadcast = options.add_flag("-b,--broadcast", config.broadcast, "With -u, allow sending to a broadcast address");
  }
  OptionSet::Handles tls_enabling_options = tls.get_enabling_options();
  if (target_tls) {
    tls_enabling_options.append_range(
        TlsOptions(options, *target_tls, Role::client, TlsOptions::Link::target).get_enabling_options());
  }

  options.add_conflict({ipv6}, ipv4);
  options.add_conflict({ipv6}, broadcast);
  options.add_conflict({ipv4, ipv6, numeric, broadcast}, unix_socket);
  options.add_conflict(tls.get_enabling_options(), udp);
  options.add_requirement({broadcast}, {udp});
  options.add_requirement({tls.allow_eof}, std::move(tls_enabling_options));
}

}  // namespace commands
