#pragma once

#include <string>

#include "commands/bench/load_config.h"
#include "commands/bench/load_results.h"

namespace commands::bench {

// Returns the totals, the rates, the latency percentiles and a latency histogram.
std::string format_text_report(const LoadConfig& config, const LoadResults& results);
// Returns one JSON object on one line. The percentiles are null if no latency was recorded.
std::string format_json_report(const LoadConfig& config, const LoadResults& results);

}  // namespace commands::bench
