#pragma once

#include <string>

#include "commands/common/net/listener_options.h"
#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"
#include "commands/transfer/status_reporter.h"

namespace commands::transfer {

// The settings of `loopcat receive`.
struct ReceiveConfig {
  ListenerConfig listener;
  // At most one of these is set. Without either, the sink is stdout.
  std::string output_path;
  std::string exec_command;
  bool overwrite = false;
  TransferSettings settings;
  ReportConfig report;
  RuntimeConfig runtime;
};

// The command line of `loopcat receive`.
class ReceiveParser final : public ConfigParser<ReceiveConfig> {
 public:
  ReceiveParser();
  CommandHelp get_help() const override;

 private:
  ReceiveConfig build_config(const ParsedArguments& arguments) override;

  ReceiveConfig config_;
  TransportOptions transport_{options_, config_.listener.transport, {.role = Role::server, .is_psk_only = true}};
  ListenerOptions listener_{options_, config_.listener, transport_};
};

void run(const ReceiveConfig& config, Runtime& runtime);

}  // namespace commands::transfer
