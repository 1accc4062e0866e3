#pragma once

#include <string>

#include "commands/common/net/client_options.h"
#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"
#include "commands/transfer/sender/sender_session.h"
#include "commands/transfer/status_reporter.h"

namespace commands::transfer {

// The settings of `loopcat send`.
struct SendConfig {
  ConnectorConfig connector;
  reactor::Endpoint target;
  // At most one of these is set. Without either, the source is stdin.
  std::string path;
  std::string exec_command;
  SenderSettings settings;
  ReportConfig report;
  RuntimeConfig runtime;
};

// The command line of `loopcat send`.
class SendParser final : public ConfigParser<SendConfig> {
 public:
  SendParser();
  CommandHelp get_help() const override;

 private:
  SendConfig build_config(const ParsedArguments& arguments) override;

  SendConfig config_;
  OptionHandle retry_;
  std::string compression_ = "auto";
  TransportOptions transport_{options_, config_.connector.transport, {.role = Role::client, .is_psk_only = true}};
  ConnectorOptions connector_{options_, config_.connector, transport_, ConnectorOptions::ConnectionCount::many};
};

void run(const SendConfig& config, Runtime& runtime);

}  // namespace commands::transfer
