#pragma once

#include <string_view>

#include "commands/common/log/command_result.h"

namespace commands {

// Blocks until `text` is written. The result is a SIGPIPE exit on EPIPE, and an I/O error on any other failure.
CommandResult write_stdout(std::string_view text);

}  // namespace commands
