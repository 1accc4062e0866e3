#pragma once

#include "commands/common/options/option_set.h"
#include "commands/common/runtime/runtime_config.h"
#include "commands/transfer/status_reporter.h"

namespace commands::transfer {

// Adds the options that send and receive share, with the help for `side`. The first go to the current group. Returns
// --retry.
OptionHandle add_transfer_options(OptionSet& options, Side side, TransferSettings& settings, ReportConfig& report,
                                  RuntimeConfig& runtime);

}  // namespace commands::transfer
