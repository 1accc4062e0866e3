#pragma once

#include <string>

#include "commands/command.h"

// The man pages, in mdoc(7) format.
namespace cli {

// Returns loopcat(1), which is `page_template` with its @PLACEHOLDERS@ replaced.
std::string format_overview_page(std::string page_template, commands::CommandTable table);
// Returns loopcat-COMMAND(1).
std::string format_command_page(const commands::CommandInfo& info);

}  // namespace cli
