#pragma once

#include "commands/common/net/client_options.h"
#include "commands/common/runtime/runtime_config.h"
#include "commands/common/session/service_options.h"

namespace commands {

// The settings of `loopcat connect`.
struct ConnectConfig {
  // It has several ports only in a scan.
  EndpointSpec target;
  ConnectorConfig connector;
  ServiceConfig service;
  RuntimeConfig runtime;
  // -z.
  bool scan = false;
  // --retry: how long to repeat a failed connect.
  reactor::Duration retry_timeout{};
};

}  // namespace commands
