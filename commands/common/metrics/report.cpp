#include "commands/common/metrics/report.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

namespace commands::metrics {
namespace {

LoopSample aggregate_loops(const std::vector<LoopSample>& loops) {
  LoopSample total{.name = "total"};
  for (const LoopSample& loop : loops) {
    total.turn_durations.merge(loop.turn_durations);
    for (const Metric& metric : get_metric_definitions()) {
      // Elapsed times such as stalled_seconds overlap between loops, so their aggregate is the maximum.
      const bool is_elapsed_time = metric.kind == MetricKind::gauge && metric.unit == Unit::seconds;
      double& aggregate = total.values[metric.id];
      aggregate = is_elapsed_time ? std::max(aggregate, loop.values[metric.id]) : aggregate + loop.values[metric.id];
    }
  }
  return total;
}

void compute_interval_metrics(const LoopSample& previous, LoopSample& current, double interval_seconds) {
  const SampleDelta delta{previous.values, current.values,
                          current.turn_durations.get_delta_since(previous.turn_durations), interval_seconds};
  for (const Metric& metric : get_metric_definitions()) {
    if (metric.kind == MetricKind::interval) current.values[metric.id] = metric.compute(delta);
  }
}

}  // namespace

Report::Report(Sample previous_sample, Sample current_sample)
    : previous(std::move(previous_sample)),
      current(std::move(current_sample)),
      total(aggregate_loops(current.loops)),
      interval_seconds(current.uptime_seconds - previous.uptime_seconds) {
  // Loops are never removed, and the counters of a new loop start at zero.
  previous.loops.resize(current.loops.size());
  for (std::size_t index = 0; index < current.loops.size(); ++index) {
    compute_interval_metrics(previous.loops[index], current.loops[index], interval_seconds);
  }
  compute_interval_metrics(aggregate_loops(previous.loops), total, interval_seconds);
  if (current.connections) {
    std::ranges::sort(*current.connections, std::greater(), [](const ConnectionSample& connection) {
      return std::pair(connection.queued_bytes, connection.age_seconds);
    });
  }
}

}  // namespace commands::metrics
