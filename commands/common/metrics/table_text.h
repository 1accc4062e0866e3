#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "commands/common/metrics/metrics.h"

namespace commands::metrics {

using Lines = std::vector<std::string>;

// Formats a table cell of at most get_compact_width(unit) characters: "12k", "1.5M", "250us". A share is in percent.
std::string format_compact(double value, Unit unit);
std::size_t get_compact_width(Unit unit);
// Examples: "250 ms", "3m05s".
std::string format_seconds(double seconds);

// Draws the last `width` values, right-aligned and padded with spaces. `max_value` is the full height.
std::string format_sparkline(const std::deque<double>& values, double max_value, std::size_t width);

}  // namespace commands::metrics
