#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "commands/common/net/proxy_options.h"
#include "commands/common/net/transport_options.h"
#include "commands/common/options/option_set.h"

namespace commands {

// Returns whether `endpoint` is a path, or a common spelling of a loopback address.
bool is_local_endpoint(const reactor::Endpoint& endpoint);

// The settings of a Connector.
struct ConnectorConfig {
  // These parse HOST PORT, HOST:PORT or a path, and throw UsageError. parse_targets() accepts a list of ports.
  reactor::Endpoint parse_target(const Operands& operands) const;
  EndpointSpec parse_targets(const Operands& operands) const;

  bool has_source() const { return !source_host.empty() || source_port != 0; }
  // Applies -w, which replaces the default `handshake_timeout` too.
  void set_timeout(reactor::Duration connect_timeout) {
    timeout = connect_timeout;
    handshake_timeout = {};
  }

  TransportConfig transport;
  std::string source_host;
  std::uint16_t source_port = 0;
  ProxyConfig proxy;
  // For the whole connect, and for the proxy and TLS handshakes alone. Zero disables them.
  reactor::Duration timeout{};
  reactor::Duration handshake_timeout = std::chrono::seconds(60);
  // The connection only tests a port. It carries no data that could be lost, so it never closes with a reset.
  bool is_probe = false;
  // Log the negotiated TLS parameters.
  bool verbose = false;
};

// The options that set a ConnectorConfig, apart from its transport.
class ConnectorOptions {
 public:
  // Concurrent connections cannot share a source port, so a command that opens many has no -p.
  enum class ConnectionCount { one, many };

  ConnectorOptions(OptionSet& options, ConnectorConfig& config, const TransportOptions& transport,
                   ConnectionCount connection_count);

  // Adds a -w that calls ConnectorConfig::set_timeout(), to the current group.
  OptionHandle add_timeout_option(OptionSet& options, std::string help);
  // Completes the config, after the values have been stored. Throws UsageError.
  void finalize_config() { config_.proxy = proxy.make_config(); }

  OptionHandle source_host;
  OptionHandle source_port;
  ProxyOptions proxy;

 private:
  ConnectorConfig& config_;
};

}  // namespace commands
