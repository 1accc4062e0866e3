#pragma once

#include <expected>
#include <optional>
#include <span>

#include "cli/common/text.h"
#include "commands/command.h"
#include "commands/common/log/command_result.h"

namespace cli {

// Returns the arguments after the program's name. If the program is called nc, that is inserted as the command.
Arguments read_arguments(std::span<const char* const> argv);

// Parses the arguments that follow the name of `command`. Returns nullopt for --help. An error contains no password.
std::expected<std::optional<commands::ConfiguredCommand>, commands::UsageError> configure_command(
    const commands::CommandInfo& command, const Arguments& arguments);

// Runs the command that `arguments` start with, or prints the help or the version.
commands::CommandResult run_command_line(const Arguments& arguments);

}  // namespace cli
