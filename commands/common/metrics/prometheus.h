#pragma once

#include <string>
#include <vector>

#include "commands/common/metrics/sample.h"

namespace commands::metrics {

// Returns the text exposition format, version 0.0.4. Interval metrics are omitted, because Prometheus computes rates.
std::string format_prometheus(const std::vector<Sample>& samples);

}  // namespace commands::metrics
