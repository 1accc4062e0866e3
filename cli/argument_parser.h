#pragma once

#include <expected>

#include "cli/common/text.h"
#include "commands/common/options/option_set.h"

namespace cli {

// Splits the arguments that follow a command's name into the values of `options` and operands. With --help, an unknown
// option is not an error.
std::expected<commands::ParsedArguments, commands::UsageError> parse_arguments(const commands::OptionSet& options,
                                                                               const Arguments& arguments);

}  // namespace cli
