#pragma once

#include "commands/common/metrics/report.h"
#include "commands/common/metrics/sparkline_history.h"
#include "commands/common/metrics/style.h"
#include "commands/common/metrics/table_text.h"

namespace commands::metrics {

// Formats two header rows, one row per loop, and a total row if there are several loops. Adds sparklines unless
// `history` is null.
Lines format_loop_table(const Report& report, const TableStyle& style, const SparklineHistory* history);

}  // namespace commands::metrics
