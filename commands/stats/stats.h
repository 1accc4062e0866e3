#pragma once

#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"
#include "commands/stats/stats_viewer.h"

namespace commands::stats {

// The settings of `loopcat stats`.
struct StatsCommandConfig {
  StatsConfig viewer;
  RuntimeConfig runtime;
};

// The command line of `loopcat stats`.
class StatsParser final : public ConfigParser<StatsCommandConfig> {
 public:
  StatsParser();
  CommandHelp get_help() const override;

 private:
  StatsCommandConfig build_config(const ParsedArguments& arguments) override;

  StatsCommandConfig config_;
};

void run(const StatsCommandConfig& config, Runtime& runtime);

}  // namespace commands::stats
