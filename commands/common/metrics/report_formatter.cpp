#include "commands/common/metrics/report_formatter.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "commands/common/metrics/loop_table.h"
#include "commands/common/metrics/warnings.h"
#include "commands/common/text/format.h"
#include "commands/common/text/strings.h"

namespace commands::metrics {
namespace {

// Lists the first listen address, and as many others as fit on the line.
std::string format_title(const Sample& sample, const TableStyle& style) {
  std::string details = fmt::format("  pid {}  up {}", sample.pid, format_seconds(sample.uptime_seconds));
  const std::vector<std::string>& addresses = sample.listen_addresses;
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    const std::string overflow_text = fmt::format(" and {} more", addresses.size() - index);
    const bool is_last = index + 1 == addresses.size();
    const std::size_t required_width = addresses[index].size() + 2 + (is_last ? 0 : overflow_text.size());
    if (index > 0 && sample.command.size() + details.size() + required_width >= style.column_count) {
      details += overflow_text;
      break;
    }
    details += (index == 0 ? "  on " : ", ") + addresses[index];
  }
  return style.colorize(AnsiStyle::bold, sample.command) + details;
}

std::string format_compact_bytes(std::uint64_t bytes) {
  return format_compact(static_cast<double>(bytes), Unit::bytes);
}

void append_connection_table(const std::vector<ConnectionSample>& connections, const TableStyle& style, Lines& lines) {
  lines.emplace_back();
  if (connections.empty()) return lines.push_back("No connections to list.");

  const std::span visible(connections.data(), std::min(connections.size(), style.max_row_count));
  std::size_t peer_width = 4;
  std::size_t loop_width = 4;
  for (const ConnectionSample& connection : visible) {
    peer_width = std::max(peer_width, connection.peer_address.size());
    loop_width = std::max(loop_width, connection.loop_name.size());
  }
  const auto format_row = [&](const std::array<std::string, 8>& cells) {
    return fmt::format("{:{}}  {:{}} {:>8} {:>5} {:>5} {:>6} {:>7} {:>6}", cells[0], peer_width, cells[1], loop_width,
                       cells[2], cells[3], cells[4], cells[5], cells[6], cells[7]);
  };
  lines.push_back(
      style.colorize(AnsiStyle::bold, format_row({"peer", "loop", "age", "in", "out", "queue", "unacked", "rtt"})));
  for (const ConnectionSample& connection : visible) {
    lines.push_back(format_row({connection.peer_address, connection.loop_name, format_seconds(connection.age_seconds),
                                format_compact_bytes(connection.bytes_in), format_compact_bytes(connection.bytes_out),
                                format_compact_bytes(connection.queued_bytes),
                                format_compact_bytes(connection.unacknowledged_bytes),
                                format_compact(connection.round_trip_seconds.value_or(0), Unit::seconds)}));
  }
  if (const auto hidden_count = static_cast<double>(connections.size() - visible.size()); hidden_count > 0) {
    lines.push_back(style.colorize(AnsiStyle::faint, "and " + format_count(hidden_count, "more connection")));
  }
}

// These metrics have no table column, because they are zero for most commands.
void append_buffer_totals(const Report& report, Lines& lines) {
  for (const auto& [id, label] :
       {std::pair{MetricId::buffered_input_bytes, "buffered input"}, {MetricId::history_bytes, "history"}}) {
    if (const double bytes = report.total.values[id]; bytes > 0) {
      lines.push_back(fmt::format("{}: {}", label, format_bytes(bytes)));
    }
  }
}

}  // namespace

Lines format_report(const Report& report, const TableStyle& style, const SparklineHistory* history) {
  Lines lines = format_loop_table(report, style, history);
  lines.insert(lines.begin(), format_title(report.current, style));
  append_buffer_totals(report, lines);
  for (const std::string& warning : find_warnings(report)) {
    for (const std::string& line : wrap_text("! " + warning, style.column_count - 1, "  ")) {
      lines.push_back(style.colorize(AnsiStyle::yellow, line));
    }
  }
  if (report.current.connections) append_connection_table(*report.current.connections, style, lines);
  return lines;
}

}  // namespace commands::metrics
