#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "commands/common/metrics/report.h"
#include "commands/common/metrics/sparkline_history.h"
#include "commands/common/metrics/style.h"
#include "commands/common/metrics/table_text.h"

namespace commands::stats {

// Renders --watch on a terminal. Each frame overwrites the previous one. It sets no terminal mode, so nothing has to be
// restored at exit.
class Dashboard {
 public:
  // `errors` has one message for each process that did not respond. `row_count` is the terminal's height.
  std::string render_frame(const std::vector<metrics::Report>& reports, const metrics::Lines& errors,
                           metrics::TableStyle style, std::size_t row_count);

 private:
  void update_histories(const std::vector<metrics::Report>& reports);
  metrics::Lines format_lines(const std::vector<metrics::Report>& reports, const metrics::Lines& errors,
                              const metrics::TableStyle& style) const;

  std::map<int, metrics::SparklineHistory> histories_by_pid_;
  bool is_first_frame_ = true;
};

// Truncates `line` to `width` UTF-8 characters. SGR sequences have no width and are all kept, so colors are still
// reset.
std::string truncate_line(std::string_view line, std::size_t width);

}  // namespace commands::stats
