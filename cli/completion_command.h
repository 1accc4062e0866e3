#pragma once

#include "cli/completion/scripts.h"
#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"

namespace cli {

// The settings of `loopcat completion`.
struct CompletionConfig {
  Shell shell;
  commands::RuntimeConfig runtime;
};

// The command line of `loopcat completion`.
class CompletionParser final : public commands::ConfigParser<CompletionConfig> {
 public:
  CompletionParser();
  commands::CommandHelp get_help() const override;

 private:
  CompletionConfig build_config(const commands::ParsedArguments& arguments) override;
};

void run(const CompletionConfig& config, commands::Runtime& runtime);

}  // namespace cli
