#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "commands/common/net/role.h"
#include "commands/common/net/transport_options.h"
#include "commands/common/options/option_set.h"
#include "commands/common/session/termination.h"

namespace commands {

// The settings of a Service: what connect and listen do with a peer.
struct ServiceConfig {
  static constexpr std::size_t kMaxDatagramBytes = 65507;
  static constexpr std::size_t kMaxIpv6DatagramBytes = 65527;

  // finalize_service_config() derives most of it from the fields below.
  TerminationPolicy policy;
  // -w, if it was given.
  std::optional<reactor::Duration> timeout;
  bool no_stdin = false;
  bool always_shutdown = false;
  bool no_shutdown = false;
  // Terminate as OpenBSD's nc does.
  bool nc_compatibility = false;
  // listen -k.
  bool keep_open = false;
  // listen --max-connections.
  bool has_connection_limit = false;

  bool uses_datagrams = false;
  // Zero selects the maximum.
  std::size_t datagram_size = 0;
  // -W. Zero means no limit.
  std::uint64_t max_read_count = 0;
  bool is_line_mode = false;
  bool crlf = false;
  reactor::Duration line_interval{};
  // --limit-rate, for each direction. Zero means no limit.
  std::size_t max_bytes_per_second = 0;
  bool uses_line_editor = false;
  // --exec, or empty.
  std::string exec_command;

  bool verbose = false;
  // With no stdin and no data from the peer, log what the command is waiting for.
  bool warns_of_idle_peer = false;
  // The path of --hex-dump, or empty.
  std::string hex_dump_path;
  bool progress = false;
  bool no_progress = false;
};

// Derives the termination policy, the datagram size and the TLS half-close setting. Throws UsageError.
void finalize_service_config(ServiceConfig& service, TransportConfig& transport);

// The options that set a ServiceConfig. The command adds the requirement of `lines`.
struct ServiceOptions {
  ServiceOptions(OptionSet& options, ServiceConfig& config, const TransportOptions& transport, Role role);

  OptionHandle no_stdin;
  OptionHandle shutdown;
  OptionHandle no_shutdown;
  OptionHandle quit_after;
  OptionHandle max_reads;
  OptionHandle crlf;
  OptionHandle line_interval;
  OptionHandle limit_rate;
  OptionHandle lines;
  OptionHandle datagram_size;
  OptionHandle exec;
  OptionHandle edit;
  OptionHandle hex_dump;
  OptionHandle progress;
  OptionHandle no_progress;

 private:
  void add_termination_options(OptionSet& options, ServiceConfig& config, bool is_client);
  void add_data_options(OptionSet& options, ServiceConfig& config, bool is_client);
  void add_diagnostics_options(OptionSet& options, ServiceConfig& config, bool is_client);
};

}  // namespace commands
