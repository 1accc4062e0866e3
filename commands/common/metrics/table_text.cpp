#include "commands/common/metrics/table_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <initializer_list>

#include "commands/common/text/format.h"

namespace commands::metrics {
namespace {

// Divides `value` by `base` until it rounds to at most three digits. Each division selects the next suffix.
std::string format_scaled(double value, double base, std::initializer_list<std::string_view> suffixes) {
  const auto* suffix = suffixes.begin();
  for (; value >= 999.5 && suffix + 1 != suffixes.end(); ++suffix) value /= base;
  const int precision = suffix != suffixes.begin() && value < 9.95 ? 1 : 0;
  return fmt::format("{:.{}f}{}", value, precision, *suffix);
}

std::string format_compact_seconds(double seconds) {
  if (seconds == 0) return "-";
  if (seconds < 999.5) return format_scaled(seconds * 1e9, 1000, {"ns", "us", "ms", "s"});
  return seconds < 999.5 * 60 ? fmt::format("{:.0f}m", seconds / 60) : fmt::format("{:.0f}h", seconds / 3600);
}

}  // namespace

std::string format_compact(double value, Unit unit) {
  switch (unit) {
    case Unit::count: return format_scaled(value, 1000, {"", "k", "M", "G", "T", "P"});
    case Unit::bytes: return format_scaled(value, 1024, {"", "K", "M", "G", "T", "P"});
    case Unit::seconds: return format_compact_seconds(value);
    case Unit::share: break;
  }
  return fmt::format("{:.0f}", value * 100);
}

std::size_t get_compact_width(Unit unit) {
  if (unit == Unit::seconds) return 5;
  return unit == Unit::share ? 3 : 4;
}

std::string format_seconds(double seconds) {
  constexpr double kMaxSeconds = 9e9;  // A Duration overflows at 2^63 ns.
  return format_duration(reactor::Duration(static_cast<reactor::Duration::rep>(std::min(seconds, kMaxSeconds) * 1e9)));
}

std::string format_sparkline(const std::deque<double>& values, double max_value, std::size_t width) {
  static constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::size_t bar_count = std::min(values.size(), width);
  std::string line(width - bar_count, ' ');
  for (std::size_t index = values.size() - bar_count; index < values.size(); ++index) {
    const double height = max_value > 0 ? std::min(values[index] / max_value, 1.0) : 0;
    line += kBars[std::min(static_cast<std::size_t>(height * kBars.size()), kBars.size() - 1)];
  }
  return line;
}

}  // namespace commands::metrics
