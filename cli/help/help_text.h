#pragma once

#include <string>

#include "commands/command.h"

namespace cli {

// Returns the output of `loopcat --help`.
std::string format_overview_help(commands::CommandTable table);
// Returns the output of `loopcat COMMAND --help`.
std::string format_command_help(const commands::CommandInfo& info);

}  // namespace cli
