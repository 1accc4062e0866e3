#include "commands/common/metrics/metrics.h"

#include <fmt/format.h>

namespace commands::metrics {
namespace {

using reactor::LoopStats;
using reactor::Phase;
using reactor::to_seconds;
using Timeline = LoopStats::Timeline;

template <reactor::Counter LoopStats::* kCounter>
double read_counter(const MetricSource& source) {
  return static_cast<double>((source.stats.*kCounter).get());
}

template <reactor::Duration Timeline::* kTime>
double read_timeline(const MetricSource& source) {
  return to_seconds(source.timeline.*kTime);
}

template <MetricId kId>
double compute_rate(const SampleDelta& delta) {
  return delta.get_rate(kId);
}

template <MetricId kId>
double compute_share(const SampleDelta& delta) {
  return delta.get_share(kId);
}

double read_cpu_time(const MetricSource& source) { return to_seconds(source.stats.get_thread_cpu_time()); }
double read_pending_task_count(const MetricSource& source) {
  return static_cast<double>(source.loop.pending_task_count());
}
double read_pending_timer_count(const MetricSource& source) {
  return static_cast<double>(source.loop.pending_timer_count());
}

double read_stall_time(const MetricSource& source) {
  const Timeline& timeline = source.timeline;
  const bool is_in_turn = timeline.phase != Phase::select && timeline.phase != Phase::terminated;
  return is_in_turn && timeline.time_in_phase >= LoopStats::kStallThreshold ? to_seconds(timeline.time_in_phase) : 0;
}

double compute_busy_share(const SampleDelta& delta) {
  return std::min(delta.get_share(MetricId::io_seconds) + delta.get_share(MetricId::task_seconds), 1.0);
}

double compute_p99_turn_duration(const SampleDelta& delta) {
  return to_seconds(delta.turn_durations.get_percentile(0.99));
}

double compute_max_turn_duration(const SampleDelta& delta) {
  return std::max(to_seconds(delta.turn_durations.get_percentile(1)), delta.current[MetricId::stalled_seconds]);
}

constexpr Metric make_counter(MetricId id, std::string_view key, Unit unit, double (*read)(const MetricSource&),
                              std::string_view help) {
  return {id, key, MetricKind::counter, unit, help, {}, read};
}

constexpr Metric make_gauge(MetricId id, std::string_view key, Unit unit, double (*read)(const MetricSource&),
                            std::string_view help, TableColumn column = {}) {
  return {id, key, MetricKind::gauge, unit, help, column, read};
}

constexpr Metric make_interval_metric(MetricId id, std::string_view key, Unit unit,
                                      double (*compute)(const SampleDelta&), std::string_view help,
                                      TableColumn column) {
  return {id, key, MetricKind::interval, unit, help, column, nullptr, compute};
}

constexpr std::array kMetrics{
    make_counter(MetricId::connections_total, "connections_total", Unit::count,
                 read_counter<&LoopStats::connections_total>, "Connections opened."),
    make_counter(MetricId::bytes_in, "bytes_in", Unit::bytes, read_counter<&LoopStats::bytes_in>,
                 "Bytes received from peers."),
    make_counter(MetricId::bytes_out, "bytes_out", Unit::bytes, read_counter<&LoopStats::bytes_out>,
                 "Bytes sent to peers, counted when the kernel accepts them."),
    make_counter(MetricId::turns, "turns", Unit::count, read_counter<&LoopStats::turns>, "Event loop turns completed."),
    make_counter(MetricId::events, "events", Unit::count, read_counter<&LoopStats::events>,
                 "Readiness events handled."),
    make_counter(MetricId::select_seconds, "select_seconds", Unit::seconds, read_timeline<&Timeline::select>,
                 "Time spent waiting for events, blocked or busy-polling."),
    make_counter(MetricId::io_seconds, "io_seconds", Unit::seconds, read_timeline<&Timeline::io>,
                 "Time spent handling events and flushing writes."),
    make_counter(MetricId::task_seconds, "task_seconds", Unit::seconds, read_timeline<&Timeline::tasks>,
                 "Time spent running tasks and timers."),
    make_counter(MetricId::cpu_seconds, "cpu_seconds", Unit::seconds, read_cpu_time, "CPU time of the loop's thread."),
    make_counter(MetricId::tasks_run, "tasks_run", Unit::count, read_counter<&LoopStats::tasks_run>,
                 "Tasks and timers run."),
    make_counter(MetricId::wakeups, "wakeups", Unit::count, read_counter<&LoopStats::wakeups>,
                 "Wakeups by other threads."),
    make_counter(MetricId::stalls, "stalls", Unit::count, read_counter<&LoopStats::stalls>,
                 "Completed turns that took 100 ms or more."),
    make_counter(MetricId::selector_rebuilds, "selector_rebuilds", Unit::count,
                 read_counter<&LoopStats::selector_rebuilds>, "Rebuilds of a spinning selector."),
    make_counter(MetricId::exceptions, "exceptions", Unit::count, read_counter<&LoopStats::exceptions>,
                 "Unexpected exceptions from tasks, timers, watchers and handlers."),
    make_counter(MetricId::accept_failures, "accept_failures", Unit::count, read_counter<&LoopStats::accept_failures>,
                 "Failed attempts to accept a connection."),
    make_counter(MetricId::datagrams_dropped, "datagrams_dropped", Unit::count,
                 read_counter<&LoopStats::datagrams_dropped>, "Datagrams dropped."),
    make_gauge(MetricId::phase_seconds, "phase_seconds", Unit::seconds, read_timeline<&Timeline::time_in_phase>,
               "Time since the loop entered its current phase."),
    make_gauge(MetricId::stalled_seconds, "stalled_seconds", Unit::seconds, read_stall_time,
               "Time that the loop has been blocked in one phase of a turn; 0 below 100 ms."),
    make_gauge(MetricId::timers_pending, "timers_pending", Unit::count, read_pending_timer_count, "Timers scheduled."),
    make_gauge(MetricId::slow_readers, "slow_readers", Unit::count, read_counter<&LoopStats::slow_readers>,
               "Connections and outputs whose write queue is full."),
    make_gauge(MetricId::buffered_input_bytes, "buffered_input_bytes", Unit::bytes,
               read_counter<&LoopStats::buffered_input_bytes>,
               "Bytes of input in lines that are incomplete or not yet processed."),
    make_gauge(MetricId::history_bytes, "history_bytes", Unit::bytes, read_counter<&LoopStats::history_bytes>,
               "Bytes of chat messages kept for --history."),
    make_interval_metric(MetricId::busy_share, "busy_share", Unit::share, compute_busy_share,
                         "Fraction of time spent on I/O and tasks.", {"% of time", "busy", "busy"}),
    make_interval_metric(MetricId::cpu_share, "cpu_share", Unit::share, compute_share<MetricId::cpu_seconds>,
                         "Fraction of time that the thread ran on a CPU, including busy-polling.",
                         {"% of time", "cpu", "cpu"}),
    make_interval_metric(MetricId::select_share, "select_share", Unit::share, compute_share<MetricId::select_seconds>,
                         "Fraction of time spent waiting for events.", {"% of time", "sel", "select"}),
    make_interval_metric(MetricId::io_share, "io_share", Unit::share, compute_share<MetricId::io_seconds>,
                         "Fraction of time spent on I/O.", {"% of time", "io", "io"}),
    make_interval_metric(MetricId::task_share, "task_share", Unit::share, compute_share<MetricId::task_seconds>,
                         "Fraction of time spent on tasks.", {"% of time", "tsk", "tasks"}),
    make_interval_metric(MetricId::turns_per_second, "turns_per_second", Unit::count, compute_rate<MetricId::turns>,
                         "Turns per second.", {"per sec", "turns", "turns"}),
    make_interval_metric(MetricId::events_per_second, "events_per_second", Unit::count, compute_rate<MetricId::events>,
                         "Events per second.", {"per sec", "evts", "events"}),
    make_interval_metric(MetricId::turn_p99_seconds, "turn_p99_seconds", Unit::seconds, compute_p99_turn_duration,
                         "99th percentile of turn duration.", {"turn", "p99", "p99"}),
    make_interval_metric(MetricId::turn_max_seconds, "turn_max_seconds", Unit::seconds, compute_max_turn_duration,
                         "Maximum turn duration, including a stall in progress.", {"turn", "max", "longest"}),
    make_gauge(MetricId::tasks_pending, "tasks_pending", Unit::count, read_pending_task_count, "Tasks in the queue.",
               {"now", "pend", "pending"}),
    make_gauge(MetricId::connections_open, "connections_open", Unit::count, read_counter<&LoopStats::connections_open>,
               "Connections currently open.", {"now", "conn", "conns"}),
    make_gauge(MetricId::queued_bytes, "queued_bytes", Unit::bytes, read_counter<&LoopStats::queued_bytes>,
               "Bytes in write queues, not yet accepted by the kernel.", {"now", "queue", "queued"}),
    make_interval_metric(MetricId::bytes_in_per_second, "bytes_in_per_second", Unit::bytes,
                         compute_rate<MetricId::bytes_in>, "Bytes received per second.", {"bytes/s", "in", "in"}),
    make_interval_metric(MetricId::bytes_out_per_second, "bytes_out_per_second", Unit::bytes,
                         compute_rate<MetricId::bytes_out>, "Bytes sent per second.", {"bytes/s", "out", "out"}),
};

constexpr bool is_each_id_defined_in_order() {
  std::size_t expected_index = 0;
  for (const Metric& metric : kMetrics) {
    if (static_cast<std::size_t>(metric.id) != expected_index++) return false;
  }
  return expected_index == static_cast<std::size_t>(MetricId::count);
}
static_assert(is_each_id_defined_in_order());

}  // namespace

double SampleDelta::get_share(MetricId id) const {
  const double total_seconds = get_increase(MetricId::select_seconds) + get_increase(MetricId::io_seconds) +
                               get_increase(MetricId::task_seconds);
  return total_seconds > 0 ? std::min(get_increase(id) / total_seconds, 1.0) : 0;
}

std::string Metric::get_prometheus_name() const {
  const bool needs_suffix = kind == MetricKind::counter && !key.ends_with("_total");
  return fmt::format("loopcat_{}{}", key, needs_suffix ? "_total" : "");
}

std::span<const Metric> get_metric_definitions() { return kMetrics; }

}  // namespace commands::metrics
