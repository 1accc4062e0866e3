#pragma once

#include "commands/common/metrics/report.h"
#include "commands/common/metrics/table_text.h"

namespace commands::metrics {

// A loop is saturated if its busy_share is at least this.
inline constexpr double kSaturationThreshold = 0.9;

// Returns one message for each problem in `report`, most severe first.
Lines find_warnings(const Report& report);

}  // namespace commands::metrics
