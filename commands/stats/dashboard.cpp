#include "commands/stats/dashboard.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "commands/common/metrics/report_formatter.h"
#include "commands/common/text/utf8.h"

namespace commands::stats {
namespace {

using metrics::AnsiStyle;
using metrics::Lines;
using metrics::Report;
using metrics::TableStyle;

constexpr std::string_view kCursorHome = "\x1b[H";
constexpr std::string_view kEraseToEndOfLine = "\x1b[K";
constexpr std::string_view kEraseToEndOfScreen = "\x1b[J";

}  // namespace

std::string Dashboard::render_frame(const std::vector<Report>& reports, const Lines& errors, TableStyle style,
                                    std::size_t row_count) {
  update_histories(reports);
  // The last row is reserved for the cursor.
  const std::size_t max_line_count = std::max<std::size_t>(row_count, 2) - 1;
  // Remove table rows first, so that the warnings stay visible.
  style.max_row_count = max_line_count;
  Lines lines = format_lines(reports, errors, style);
  while (lines.size() > max_line_count && --style.max_row_count > 0) lines = format_lines(reports, errors, style);
  if (lines.size() > max_line_count) {
    lines.resize(max_line_count);
    lines.back() = style.colorize(AnsiStyle::faint, "Output truncated; specify a PID or use a taller terminal.");
  }

  // The first frame scrolls the existing content off the screen instead of overwriting it.
  std::string frame(std::exchange(is_first_frame_, false) ? max_line_count : 0, '\n');
  frame += kCursorHome;
  for (const std::string& line : lines) {
    frame += fmt::format("{}{}\n", truncate_line(line, style.column_count - 1), kEraseToEndOfLine);
  }
  frame += kEraseToEndOfScreen;
  return frame;
}

// Discards the history of any process that is not in `reports`.
void Dashboard::update_histories(const std::vector<Report>& reports) {
  std::map<int, metrics::SparklineHistory> histories;
  for (const Report& report : reports) {
    histories.insert(histories_by_pid_.extract(report.current.pid));
    histories[report.current.pid].add_report(report);
  }
  histories_by_pid_ = std::move(histories);
}

Lines Dashboard::format_lines(const std::vector<Report>& reports, const Lines& errors, const TableStyle& style) const {
  Lines lines;
  for (const std::string& error : errors) lines.push_back(style.colorize(AnsiStyle::red, "! " + error));
  for (const Report& report : reports) {
    if (!lines.empty()) lines.emplace_back();
    std::ranges::move(metrics::format_report(report, style, &histories_by_pid_.at(report.current.pid)),
                      std::back_inserter(lines));
  }
  return lines;
}

std::string truncate_line(std::string_view line, std::size_t width) {
  std::string result;
  std::size_t character_count = 0;
  bool is_in_escape_sequence = false;
  for (const char byte : line) {
    if (byte == '\x1b') is_in_escape_sequence = true;
    if (!is_in_escape_sequence && !is_utf8_continuation(byte)) ++character_count;
    if (is_in_escape_sequence || character_count <= width) result += byte;
    if (byte == 'm') is_in_escape_sequence = false;
  }
  return result;
}

}  // namespace commands::stats
