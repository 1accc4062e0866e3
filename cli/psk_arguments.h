#pragma once

#include <optional>

#include "cli/common/text.h"
#include "commands/common/options/option_set.h"

// Handles a pre-shared key that was put on the command line by mistake.
namespace cli {

// Returns an error for `--psk HEX` and `--psk=HEX`. Otherwise HEX could be taken for a host, and sent to a DNS server.
std::optional<commands::UsageError> find_misplaced_psk(const commands::OptionSet& options, const Arguments& arguments);
// Whether the command uses a pre-shared key, so that any argument in a usage error could be one.
bool may_contain_psk(const commands::OptionSet& options, const Arguments& arguments);

}  // namespace cli
