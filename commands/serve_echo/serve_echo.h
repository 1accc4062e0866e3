#pragma once

#include "commands/common/net/server_options.h"
#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"

namespace commands {

// The settings of `loopcat serve-echo`.
struct ServeEchoConfig {
  ServerConfig server;
  RuntimeConfig runtime;
};

// The command line of `loopcat serve-echo`.
class ServeEchoParser final : public ConfigParser<ServeEchoConfig> {
 public:
  ServeEchoParser() { add_listen_operands(options_); }
  CommandHelp get_help() const override;

 private:
  ServeEchoConfig build_config(const ParsedArguments& arguments) override;

  ServeEchoConfig config_;
  ServerOptions server_{options_, config_.server, config_.runtime, {}};
};

void run(const ServeEchoConfig& config, Runtime& runtime);

}  // namespace commands
