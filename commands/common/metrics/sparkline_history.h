#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>

#include "commands/common/metrics/report.h"

namespace commands::metrics {

// The recent values that the sparklines of one process show, per loop and for the total.
class SparklineHistory {
 public:
  static constexpr std::size_t kMaxValueCount = 60;

  // Oldest value first.
  struct Series {
    std::deque<double> busy_shares;
    // Bytes per second, input plus output.
    std::deque<double> byte_rates;
  };

  void add_report(const Report& report) {
    for (const LoopSample& loop : report.current.loops) add_loop_sample(loop);
    add_loop_sample(report.total);
  }

  // `loop` must belong to a report that was passed to add_report().
  const Series& get_series(const LoopSample& loop) const { return series_by_loop_name_.at(loop.name); }

 private:
  void add_loop_sample(const LoopSample& loop) {
    Series& series = series_by_loop_name_[loop.name];
    series.busy_shares.push_back(loop.values[MetricId::busy_share]);
    series.byte_rates.push_back(loop.values[MetricId::bytes_in_per_second] +
                                loop.values[MetricId::bytes_out_per_second]);
    if (series.busy_shares.size() <= kMaxValueCount) return;
    series.busy_shares.pop_front();
    series.byte_rates.pop_front();
  }

  std::map<std::string, Series> series_by_loop_name_;
};

}  // namespace commands::metrics
