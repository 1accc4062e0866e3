#pragma once

#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"
#include "commands/relay/relay_config.h"

namespace commands {

// The command line of `loopcat relay`.
class RelayParser final : public ConfigParser<RelayConfig> {
 public:
  RelayParser();
  CommandHelp get_help() const override;

 private:
  RelayConfig build_config(const ParsedArguments& arguments) override;
  void finalize_connector_config();

  RelayConfig config_;
  ServerOptions server_{options_,
                        config_.server,
                        config_.runtime,
                        {.transport = {.role = Role::server, .has_datagrams = false, .detects_paths = true}},
                        &config_.connector.transport.tls};
  ConnectorOptions connector_{options_, config_.connector, server_.transport, ConnectorOptions::ConnectionCount::many};
};

void run(const RelayConfig& config, Runtime& runtime);

}  // namespace commands
