#pragma once

#include <string>

#include "cli/common/text.h"

namespace cli {

// Returns the error message for `arguments` whose first element is not a command. It suggests the command, or the whole
// command line, that the user probably meant.
std::string describe_missing_command(const Arguments& arguments);

}  // namespace cli
