#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "reactor/loop/event_loop.h"
#include "reactor/stats/histogram.h"
#include "reactor/stats/loop_stats.h"

namespace commands::metrics {

// The index of a metric in get_metric_definitions().
enum class MetricId : std::uint8_t {
  connections_total,
  bytes_in,
  bytes_out,
  turns,
  events,
  select_seconds,
  io_seconds,
  task_seconds,
  cpu_seconds,
  tasks_run,
  wakeups,
  stalls,
  selector_rebuilds,
  exceptions,
  accept_failures,
  datagrams_dropped,
  phase_seconds,
  stalled_seconds,
  timers_pending,
  slow_readers,
  buffered_input_bytes,
  history_bytes,
  busy_share,
  cpu_share,
  select_share,
  io_share,
  task_share,
  turns_per_second,
  events_per_second,
  turn_p99_seconds,
  turn_max_seconds,
  tasks_pending,
  connections_open,
  queued_bytes,
  bytes_in_per_second,
  bytes_out_per_second,
  count,
};

// The values of all metrics for one loop. A double represents counts exactly up to 2^53.
class MetricValues {
 public:
  double operator[](MetricId id) const { return values_[std::to_underlying(id)]; }
  double& operator[](MetricId id) { return values_[std::to_underlying(id)]; }

 private:
  std::array<double, std::to_underlying(MetricId::count)> values_{};
};

// The state of a running loop that counters and gauges are read from, on any thread.
struct MetricSource {
  const reactor::EventLoop& loop;
  const reactor::LoopStats& stats;
  reactor::LoopStats::Timeline timeline;
};

// The difference between two samples of a loop, from which interval metrics are computed.
struct SampleDelta {
  double get_increase(MetricId id) const { return std::max(current[id] - previous[id], 0.0); }
  double get_rate(MetricId id) const { return interval_seconds > 0 ? get_increase(id) / interval_seconds : 0; }
  // The increase of `id` as a fraction of the loop's select, I/O and task time.
  double get_share(MetricId id) const;

  const MetricValues& previous;
  const MetricValues& current;
  reactor::HistogramSnapshot turn_durations;
  double interval_seconds = 0;
};

// A counter is cumulative, a gauge is an instantaneous value, and an interval metric is computed from two samples.
enum class MetricKind : std::uint8_t { counter, gauge, interval };
enum class Unit : std::uint8_t { count, bytes, seconds, share };

// A metric's column in the loop table. Adjacent columns with the same `group` share a header above their own.
struct TableColumn {
  std::string_view group;
  std::string_view narrow_header;
  std::string_view wide_header;
};

// The definition of one metric.
struct Metric {
  std::string get_prometheus_name() const;

  MetricId id;
  // The JSON key.
  std::string_view key;
  MetricKind kind;
  Unit unit;
  std::string_view help;
  // Empty if the metric is not in the table.
  TableColumn column;
  // Counters and gauges set `read`. Interval metrics set `compute`.
  double (*read)(const MetricSource&) = nullptr;
  double (*compute)(const SampleDelta&) = nullptr;
};

// The table, the JSON, the Prometheus text and the reference in docs/stats.md are all generated from these.
std::span<const Metric> get_metric_definitions();

}  // namespace commands::metrics
