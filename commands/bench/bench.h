#pragma once

#include <string>

#include "commands/bench/bench_config.h"
#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"

namespace commands::bench {

// The command line of `loopcat bench`.
class BenchParser final : public ConfigParser<BenchConfig> {
 public:
  BenchParser();
  CommandHelp get_help() const override;

 private:
  BenchConfig build_config(const ParsedArguments& arguments) override;

  BenchConfig config_;
  std::string mode_name_ = "roundtrip";
  TransportOptions transport_{options_, config_.connector.transport, {Role::client}};
  ConnectorOptions connector_{options_, config_.connector, transport_, ConnectorOptions::ConnectionCount::many};
};

void run(const BenchConfig& config, Runtime& runtime);

}  // namespace commands::bench
