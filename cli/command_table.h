#pragma once

#include <string_view>

#include "commands/command.h"

namespace cli {

// Returns the registered commands, followed by `completion`, which is here because it depends on all the others.
commands::CommandTable get_commands();
// Returns null if there is no such command.
const commands::CommandInfo* find_command(std::string_view name);

}  // namespace cli
