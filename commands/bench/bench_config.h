#pragma once

#include <chrono>

#include "commands/bench/load_config.h"
#include "commands/common/net/client_options.h"
#include "commands/common/runtime/runtime_config.h"

namespace commands::bench {

// The settings of `loopcat bench`.
struct BenchConfig {
  reactor::Endpoint target;
  ConnectorConfig connector{.timeout = std::chrono::seconds(30)};
  LoadConfig load;
  RuntimeConfig runtime;
  bool json = false;
};

}  // namespace commands::bench
