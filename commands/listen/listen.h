#pragma once

#include <chrono>

#include "commands/common/net/listener_options.h"
#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"
#include "commands/common/session/service_options.h"

namespace commands {

// The settings of `loopcat listen`.
struct ListenConfig {
  ListenerConfig listener;
  ServiceConfig service;
  RuntimeConfig runtime;
  reactor::Duration drain_timeout = std::chrono::seconds(5);
};

// The command line of `loopcat listen`.
class ListenParser final : public ConfigParser<ListenConfig> {
 public:
  ListenParser();
  CommandHelp get_help() const override;

 private:
  ListenConfig build_config(const ParsedArguments& arguments) override;

  ListenConfig config_;
  TransportOptions transport_{options_, config_.listener.transport, {Role::server}};
  ListenerOptions listener_{options_, config_.listener, transport_};
  ServiceOptions service_{options_, config_.service, transport_, Role::server};
};

// Parses `address`, and derives the fields that no option sets. Every dialect of the command line calls it last.
// Throws UsageError.
ListenConfig finalize_listen_config(ListenConfig config, const Operands& address);

void run(const ListenConfig& config, Runtime& runtime);

}  // namespace commands
