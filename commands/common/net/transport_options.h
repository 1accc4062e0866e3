#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "commands/common/net/role.h"
#include "commands/common/net/tls_options.h"
#include "commands/common/options/option_set.h"
#include "reactor/resolver/resolve_request.h"
#include "reactor/transport/socket/socket_options.h"

namespace commands {

// An endpoint with one or more ports. `endpoint.port` is the first.
struct EndpointSpec {
  reactor::Endpoint endpoint;
  std::vector<std::uint16_t> ports;
};

// The kind of socket that an address operand refers to.
struct TransportConfig {
  // Parses HOST PORT, HOST:PORT, a path, or PORT alone, which leaves the host empty. Throws UsageError.
  EndpointSpec parse_endpoint(const Operands& operands) const;
  bool is_path(std::string_view operand) const;
  reactor::SocketOptions get_socket_options() const;

  bool ipv4 = false;
  bool ipv6 = false;
  bool numeric = false;
  bool udp = false;
  bool broadcast = false;
  bool unix_socket = false;
  // In a command with several addresses, there is no -U: an operand with a slash or a leading @ is a path.
  bool detects_paths = false;
  // See reactor::SocketOptions.
  int max_unsent_bytes = 0;
  TlsConfig tls;
};

// The options that set a TransportConfig.
struct TransportOptions {
  struct Features {
    Role role;
    bool has_datagrams = true;
    // See TransportConfig::detects_paths.
    bool detects_paths = false;
    // TLS with a pre-shared key is always on, and --psk-file is the only TLS option. There is no -u.
    bool is_psk_only = false;
  };

  // `target_tls` receives the options of a relay's second TLS link, and is null in other commands.
  TransportOptions(OptionSet& options, TransportConfig& config, Features features, TlsConfig* target_tls = nullptr);

  TlsOptions tls;
  // These are null if the Features exclude them.
  OptionHandle udp;
  OptionHandle unix_socket;
};

}  // namespace commands
