#include "commands/common/metrics/loop_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "commands/common/metrics/warnings.h"
#include "commands/common/text/format.h"

namespace commands::metrics {
namespace {

// The wide layout adds the phase column and unabbreviated headers.
constexpr std::size_t kMinWideLayoutColumns = 120;
constexpr std::size_t kMinRowSparklineColumns = 140;
constexpr std::size_t kPhaseWidth = 6;
constexpr std::size_t kSummarySparklineWidth = 24;

AnsiStyle select_cell_style(const Metric& metric, double value) {
  if (metric.id == MetricId::busy_share && value >= kSaturationThreshold / 2) {
    return value >= kSaturationThreshold ? AnsiStyle::red : AnsiStyle::yellow;
  }
  if (metric.unit == Unit::seconds && value >= reactor::to_seconds(reactor::LoopStats::kStallThreshold)) {
    return AnsiStyle::red;
  }
  return AnsiStyle::plain;
}

// Centers `title` between dashes, or right-aligns it if they do not fit.
std::string format_group_header(std::string_view title, std::size_t width) {
  if (width < title.size() + 4) return fmt::format("{:>{}}", title, width);
  return fmt::format("{:-^{}}", fmt::format(" {} ", title), width);
}

// Computes the layout for one report and terminal width, and formats the rows.
class LoopTable {
 public:
  LoopTable(const Report& report, const TableStyle& style, const SparklineHistory* history)
      : report_(report),
        style_(style),
        history_(history),
        is_wide_(style.column_count >= kMinWideLayoutColumns),
        separator_(is_wide_ ? "  " : " ") {
    for (const LoopSample& loop : report.current.loops) name_width_ = std::max(name_width_, loop.name.size());
    for (const Metric& metric : get_metric_definitions()) {
      if (!metric.column.group.empty()) column_metrics_.push_back(&metric);
    }
    if (history && style.column_count >= kMinRowSparklineColumns) {
      const std::size_t used_width =
          std::min(format_header_row().size() + 2 * separator_.size() + 1, style.column_count);
      sparkline_width_ = std::min((style.column_count - used_width) / 2, SparklineHistory::kMaxValueCount);
    }
  }

  Lines format_lines() const {
    Lines lines{style_.colorize(AnsiStyle::faint, format_group_row()),
                style_.colorize(AnsiStyle::bold, format_header_row())};
    const std::vector<const LoopSample*> loops = select_visible_loops();
    // All loops use the same scale, so that their sparklines are comparable.
    double peak_rate = 0;
    for (const LoopSample* loop : loops) peak_rate = std::max(peak_rate, get_peak_byte_rate(*loop, sparkline_width_));
    for (const LoopSample* loop : loops) lines.push_back(format_row(*loop) + format_row_sparklines(*loop, peak_rate));

    if (const auto hidden_count = static_cast<double>(report_.current.loops.size() - loops.size()); hidden_count > 0) {
      lines.push_back(style_.colorize(AnsiStyle::faint, "and " + format_count(hidden_count, "less busy loop")));
    }
    if (report_.current.loops.size() > 1) {
      const LoopSample& total = report_.total;
      lines.push_back(format_row(total) + format_row_sparklines(total, get_peak_byte_rate(total, sparkline_width_)));
    }
    if (history_ && sparkline_width_ == 0) lines.push_back(format_summary_sparklines());
    return lines;
  }

 private:
  std::string_view get_header(const Metric& metric) const {
    return is_wide_ ? metric.column.wide_header : metric.column.narrow_header;
  }

  std::size_t get_column_width(const Metric& metric) const {
    return std::max(get_header(metric).size(), get_compact_width(metric.unit));
  }

  std::string format_row_label(std::string_view name, std::string_view phase) const {
    if (!is_wide_) return fmt::format("{:{}}", name, name_width_);
    return fmt::format("{:{}}{}{:{}}", name, name_width_, separator_, phase, kPhaseWidth);
  }

  std::string format_group_row() const {
    std::string line = format_row_label("", "");
    for (auto metric = column_metrics_.begin(); metric != column_metrics_.end();) {
      const std::string_view group = (*metric)->column.group;
      std::size_t group_width = 0;
      for (; metric != column_metrics_.end() && (*metric)->column.group == group; ++metric) {
        group_width += separator_.size() + get_column_width(**metric);
      }
      line += separator_ + format_group_header(group, group_width - separator_.size());
    }
    if (sparkline_width_ == 0) return line;
    return line + separator_ + format_group_header("history", 2 * sparkline_width_ + separator_.size());
  }

  std::string format_header_row() const {
    std::string line = format_row_label("loop", "phase");
    for (const Metric* metric : column_metrics_) {
      line += fmt::format("{}{:>{}}", separator_, get_header(*metric), get_column_width(*metric));
    }
    if (sparkline_width_ == 0) return line;
    return line + fmt::format("{0}{2:>{1}}{0}{3:>{1}}", separator_, sparkline_width_, "busy", "bytes/s");
  }

  // If not all loops fit, selects the stalled ones first and then the busiest.
  std::vector<const LoopSample*> select_visible_loops() const {
    std::vector<const LoopSample*> loops;
    for (const LoopSample& loop : report_.current.loops) loops.push_back(&loop);
    if (loops.size() <= style_.max_row_count) return loops;
    std::ranges::stable_sort(loops, std::greater(), [](const LoopSample* loop) {
      return std::pair(loop->values[MetricId::stalled_seconds], loop->values[MetricId::busy_share]);
    });
    loops.resize(style_.max_row_count);
    // Sorting by address restores the original order.
    std::ranges::sort(loops);
    return loops;
  }

  AnsiStyle select_label_style(const LoopSample& loop) const {
    if (&loop == &report_.total) return AnsiStyle::bold;
    return loop.values[MetricId::stalled_seconds] > 0 ? AnsiStyle::red : AnsiStyle::plain;
  }

  std::string format_row(const LoopSample& loop) const {
    std::string line = style_.colorize(select_label_style(loop), format_row_label(loop.name, loop.phase));
    for (const Metric* metric : column_metrics_) {
      const double value = loop.values[metric->id];
      const std::string cell = format_compact(value, metric->unit);
      const AnsiStyle cell_style = cell == "0" || cell == "-" ? AnsiStyle::faint : select_cell_style(*metric, value);
      line += separator_ + style_.colorize(cell_style, fmt::format("{:>{}}", cell, get_column_width(*metric)));
    }
    return line;
  }

  // The maximum of the last `value_count` byte rates.
  double get_peak_byte_rate(const LoopSample& loop, std::size_t value_count) const {
    if (value_count == 0) return 0;
    const std::deque<double>& rates = history_->get_series(loop).byte_rates;
    return *std::max_element(rates.end() - static_cast<std::ptrdiff_t>(std::min(value_count, rates.size())),
                             rates.end());
  }

  std::string format_busy_sparkline(const LoopSample& loop, std::size_t width) const {
    return style_.colorize(AnsiStyle::green, format_sparkline(history_->get_series(loop).busy_shares, 1, width));
  }

  std::string format_byte_rate_sparkline(const LoopSample& loop, double peak_rate, std::size_t width) const {
    return style_.colorize(AnsiStyle::cyan, format_sparkline(history_->get_series(loop).byte_rates, peak_rate, width));
  }

  std::string format_row_sparklines(const LoopSample& loop, double peak_rate) const {
    if (sparkline_width_ == 0) return "";
    return separator_ + format_busy_sparkline(loop, sparkline_width_) + separator_ +
           format_byte_rate_sparkline(loop, peak_rate, sparkline_width_);
  }

  // One line for the total, used when the terminal is too narrow for sparklines in each row.
  std::string format_summary_sparklines() const {
    const double peak_rate = get_peak_byte_rate(report_.total, kSummarySparklineWidth);
    return fmt::format("{} {}  {} {} {}", style_.colorize(AnsiStyle::bold, "busy"),
                       format_busy_sparkline(report_.total, kSummarySparklineWidth),
                       style_.colorize(AnsiStyle::bold, "bytes/s"),
                       format_byte_rate_sparkline(report_.total, peak_rate, kSummarySparklineWidth),
                       style_.colorize(AnsiStyle::faint, "peak " + format_compact(peak_rate, Unit::bytes)));
  }

  const Report& report_;
  const TableStyle& style_;
  const SparklineHistory* history_;
  bool is_wide_;
  std::string separator_;
  std::vector<const Metric*> column_metrics_;
  std::size_t name_width_ = std::string_view("total").size();
  // Zero if the rows have no sparklines.
  std::size_t sparkline_width_ = 0;
};

}  // namespace

Lines format_loop_table(const Report& report, const TableStyle& style, const SparklineHistory* history) {
  return LoopTable(report, style, history).format_lines();
}

}  // namespace commands::metrics
