#pragma once

#include "commands/common/metrics/report.h"
#include "commands/common/metrics/sparkline_history.h"
#include "commands/common/metrics/style.h"
#include "commands/common/metrics/table_text.h"

namespace commands::metrics {

// Formats the title, the loop table, the warnings, and the connection table if `report` has connections.
Lines format_report(const Report& report, const TableStyle& style = {}, const SparklineHistory* history = nullptr);

}  // namespace commands::metrics
