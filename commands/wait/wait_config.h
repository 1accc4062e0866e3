#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "commands/common/net/client_options.h"
#include "commands/common/net/port_probe.h"
#include "commands/common/runtime/runtime_config.h"

namespace commands {

// The settings of `loopcat wait`.
struct WaitConfig {
  std::vector<reactor::Endpoint> targets;
  // The program to exec afterwards and its arguments, or empty.
  std::vector<std::string> command;
  ConnectorConfig connector;
  ProbeSettings probe;
  RuntimeConfig runtime;
  // Zero disables it.
  reactor::Duration timeout = std::chrono::seconds(30);
  bool waits_until_closed = false;
  bool verbose = false;
};

}  // namespace commands
