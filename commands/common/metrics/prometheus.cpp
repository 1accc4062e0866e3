#include "commands/common/metrics/prometheus.h"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <string_view>

namespace commands::metrics {
namespace {

using namespace std::chrono_literals;

constexpr std::array<reactor::Duration, 6> kTurnBucketBounds{10us, 100us, 1ms, 10ms, 100ms, 1s};

// A loop, and the labels that identify its time series.
struct LabeledLoop {
  std::string labels;
  const LoopSample* sample;
};

std::string quote_label_value(std::string_view text) {
  std::string quoted = "\"";
  for (const char byte : text) {
    if (byte == '\\' || byte == '"' || byte == '\n') quoted += '\\';
    quoted += byte == '\n' ? 'n' : byte;
  }
  return quoted + "\"";
}

std::string format_metadata(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

std::string format_sample_line(std::string_view name, std::string_view labels, double value) {
  return fmt::format("{}{{{}}} {}\n", name, labels, value);
}

std::string format_turn_histogram(const LabeledLoop& loop) {
  const reactor::HistogramSnapshot& durations = loop.sample->turn_durations;
  std::string text;
  double cumulative_count = 0;
  auto bucket = durations.buckets().begin();
  for (const reactor::Duration bound : kTurnBucketBounds) {
    for (; bucket != durations.buckets().end() && bucket->first <= bound; ++bucket) {
      cumulative_count += static_cast<double>(bucket->second);
    }
    const std::string labels = fmt::format("{},le=\"{}\"", loop.labels, reactor::to_seconds(bound));
    text += format_sample_line("loopcat_turn_seconds_bucket", labels, cumulative_count);
  }
  const auto total_count = static_cast<double>(durations.count());
  const double total_seconds = loop.sample->values[MetricId::io_seconds] + loop.sample->values[MetricId::task_seconds];
  text += format_sample_line("loopcat_turn_seconds_bucket", loop.labels + ",le=\"+Inf\"", total_count);
  text += format_sample_line("loopcat_turn_seconds_sum", loop.labels, total_seconds);
  text += format_sample_line("loopcat_turn_seconds_count", loop.labels, total_count);
  return text;
}

}  // namespace

std::string format_prometheus(const std::vector<Sample>& samples) {
  std::string text = format_metadata("loopcat_uptime_seconds", "gauge", "Time since the process started.");
  std::vector<LabeledLoop> loops;
  for (const Sample& sample : samples) {
    const std::string labels = fmt::format("pid=\"{}\",command={}", sample.pid, quote_label_value(sample.command));
    text += format_sample_line("loopcat_uptime_seconds", labels, sample.uptime_seconds);
    for (const LoopSample& loop : sample.loops) {
      loops.push_back({fmt::format("{},loop={}", labels, quote_label_value(loop.name)), &loop});
    }
  }
  // The format requires all lines of a metric to be adjacent.
  for (const Metric& metric : get_metric_definitions()) {
    if (metric.kind == MetricKind::interval) continue;
    const std::string name = metric.get_prometheus_name();
    text += format_metadata(name, metric.kind == MetricKind::counter ? "counter" : "gauge", metric.help);
    for (const LabeledLoop& loop : loops) text += format_sample_line(name, loop.labels, loop.sample->values[metric.id]);
  }
  text += format_metadata("loopcat_turn_seconds", "histogram", "Turn duration, excluding the wait for events.");
  for (const LabeledLoop& loop : loops) text += format_turn_histogram(loop);
  return text;
}

}  // namespace commands::metrics
