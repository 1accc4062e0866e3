#pragma once

#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"
#include "commands/connect/connect_config.h"

namespace commands {

// The command line of `loopcat connect`.
class ConnectParser final : public ConfigParser<ConnectConfig> {
 public:
  ConnectParser();
  CommandHelp get_help() const override;

 private:
  ConnectConfig build_config(const ParsedArguments& arguments) override;

  ConnectConfig config_;
  TransportOptions transport_{options_, config_.connector.transport, {Role::client}};
  ConnectorOptions connector_{options_, config_.connector, transport_, ConnectorOptions::ConnectionCount::one};
  ServiceOptions service_{options_, config_.service, transport_, Role::client};
};

// Parses `address`, and derives the fields that no option sets. Every dialect of the command line calls it last.
// Throws UsageError.
ConnectConfig finalize_connect_config(ConnectConfig config, const Operands& address);

void run(const ConnectConfig& config, Runtime& runtime);

}  // namespace commands
