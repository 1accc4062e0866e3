#pragma once

#include "commands/common/net/client_options.h"
#include "commands/common/net/server_options.h"
#include "commands/common/runtime/runtime_config.h"

namespace commands {

// The settings of `loopcat relay`.
struct RelayConfig {
  ServerConfig server;
  reactor::Endpoint target;
  ConnectorConfig connector;
  RuntimeConfig runtime;
};

}  // namespace commands
