#pragma once

#include "commands/common/options/option_set.h"
#include "commands/common/runtime/runtime_config.h"

namespace commands {

// Adds --no-stats, which every command that runs for a while has.
void add_runtime_options(OptionSet& options, RuntimeConfig& config);

// The options of a server's runtime: those of add_runtime_options(), the event loop's, and --metrics.
struct ServerRuntimeOptions {
  ServerRuntimeOptions(OptionSet& options, RuntimeConfig& config);

  OptionHandle io_ratio;
  OptionHandle busy_poll;
  OptionHandle metrics;
};

}  // namespace commands
