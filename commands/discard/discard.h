#pragma once

#include "commands/common/net/server_options.h"
#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"

namespace commands {

// The settings of `loopcat discard`.
struct DiscardConfig {
  ServerConfig server;
  RuntimeConfig runtime;
};

// The command line of `loopcat discard`.
class DiscardParser final : public ConfigParser<DiscardConfig> {
 public:
  DiscardParser() { add_listen_operands(options_); }
  CommandHelp get_help() const override;

 private:
  DiscardConfig build_config(const ParsedArguments& arguments) override;

  DiscardConfig config_;
  ServerOptions server_{options_, config_.server, config_.runtime, {}};
};

void run(const DiscardConfig& config, Runtime& runtime);

}  // namespace commands
