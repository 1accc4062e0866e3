#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "commands/common/net/transport_options.h"
#include "commands/common/options/option_set.h"
#include "reactor/base/subnet.h"
#include "reactor/resolver/resolver.h"

namespace commands {

// The settings of a Listener.
struct ListenerConfig {
  // What a missing HOST means. A command that gives access to a program or to another host defaults to loopback.
  enum class DefaultHost { all_interfaces, loopback };

  // Parses [HOST] PORT or a path into `endpoint_spec`. Throws UsageError.
  void set_address(const Operands& operands, DefaultHost default_host);

  TransportConfig transport;
  EndpointSpec endpoint_spec;
  // If it is empty, every client is allowed.
  std::vector<reactor::Subnet> allow;
  int backlog = 4096;
  // Zero means no limit.
  std::size_t max_connections = 0;
  // See reactor::ServerSettings.
  std::size_t reserved_fd_count = 0;
  // The command replies to every datagram, so the listener drops those that probably come from another server.
  bool replies_to_datagrams = false;
  // Do not print the "Listening on" lines.
  bool quiet = false;
  // Log the negotiated TLS parameters.
  bool verbose = false;
  // If set, its result is appended to the line that shows a generated pre-shared key.
  std::function<std::string(const reactor::AddressList& bound)> format_psk_suffix;
};

// Adds the operands [HOST] PORT of a command that listens.
void add_listen_operands(OptionSet& options,
                         std::string host_help = "The name or address to listen on; by default, all interfaces");

// The options that set a ListenerConfig, apart from its transport.
struct ListenerOptions {
  ListenerOptions(OptionSet& options, ListenerConfig& config, const TransportOptions& transport);

  OptionHandle allow;
  OptionHandle max_connections;
  OptionHandle backlog;
  OptionHandle quiet;
};

}  // namespace commands
