#pragma once

#include <span>
#include <string>

#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"
#include "commands/wait/wait_config.h"

namespace commands {

// The command line of `loopcat wait`.
class WaitParser final : public ConfigParser<WaitConfig> {
 public:
  WaitParser();
  CommandHelp get_help() const override;

 private:
  WaitConfig build_config(const ParsedArguments& arguments) override;
  bool starts_with_host_and_port(std::span<const std::string> operands) const;
  void add_targets(const Operands& address);

  WaitConfig config_;
  TransportOptions transport_{options_, config_.connector.transport, {.role = Role::client, .detects_paths = true}};
  ConnectorOptions connector_{options_, config_.connector, transport_, ConnectorOptions::ConnectionCount::many};
  OptionHandle timeout_;
};

void run(const WaitConfig& config, Runtime& runtime);

}  // namespace commands
