#include "commands/bench/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <nlohmann/json.hpp>
#include <ranges>
#include <vector>

#include "commands/common/text/format.h"

namespace commands::bench {
namespace {

using reactor::Duration;
using reactor::HistogramSnapshot;

constexpr std::size_t kMaxBarWidth = 44;

struct Percentile {
  const char* json_key;
  const char* label;
  double fraction;
};

constexpr std::array<Percentile, 5> kPercentiles{
    {{"p50", "p50", 0.5}, {"p90", "p90", 0.9}, {"p99", "p99", 0.99}, {"p999", "p99.9", 0.999}, {"max", "max", 1}}};

// A percentile is its bucket's upper bound, which may exceed every measured latency.
Duration get_latency_percentile(const HistogramSnapshot& latencies, const LoadResults& results, double fraction) {
  return std::min(latencies.get_percentile(fraction), results.max_latency);
}

double get_rate_per_second(std::uint64_t count, const LoadResults& results) {
  return static_cast<double>(count) / std::max(reactor::to_seconds(results.elapsed), 1e-9);
}

// The row bounds are 1, 2, 5, 10, 20, 50 us, and so on.
Duration get_next_row_bound(Duration bound) {
  Duration::rep leading_digit = bound.count();
  while (leading_digit >= 10) leading_digit /= 10;
  return leading_digit == 2 ? bound * 5 / 2 : bound * 2;
}

std::string format_histogram(const HistogramSnapshot& latencies) {
  assert(latencies.count() > 0);
  std::vector<std::pair<Duration, std::uint64_t>> rows;
  Duration bound = std::chrono::microseconds(1);
  for (const auto& [latency, count] : latencies.buckets()) {
    if (rows.empty()) {
      while (bound < latency) bound = get_next_row_bound(bound);
      rows.emplace_back(bound, 0);
    }
    while (rows.back().first < latency) rows.emplace_back(get_next_row_bound(rows.back().first), 0);
    rows.back().second += count;
  }
  const std::uint64_t max_count = std::ranges::max(std::views::values(rows));
  std::string text;
  for (const auto& [row_bound, count] : rows) {
    const std::string bar((count * kMaxBarWidth + max_count - 1) / max_count, '#');
    text += fmt::format("  up to {:>7} {:>10} {:>6.2f}%{}{}\n", format_duration(row_bound), count,
                        100 * static_cast<double>(count) / static_cast<double>(latencies.count()),
                        bar.empty() ? "" : "  ", bar);
  }
  return text;
}

std::string format_throughput_row(const char* label, std::uint64_t byte_count, const LoadResults& results) {
  return fmt::format("{:13}{}, {}/s\n", label, format_bytes(static_cast<double>(byte_count)),
                     format_bytes(get_rate_per_second(byte_count, results)));
}

bool is_delivery_unknown(const LoadConfig& config) { return config.uses_datagrams && config.mode == Mode::sink; }

}  // namespace

std::string format_text_report(const LoadConfig& config, const LoadResults& results) {
  std::string text = fmt::format("{:13}{}, {} bytes per message, {}\n", "load",
                                 format_count(static_cast<double>(config.connection_count), "connection"),
                                 config.message_bytes, format_duration(results.elapsed));
  if (config.mode != Mode::sink) {
    text += fmt::format("{:13}{}, {:.0f}/s\n", "round trips", results.round_trip_count,
                        get_rate_per_second(results.round_trip_count, results));
  }
  text += format_throughput_row(is_delivery_unknown(config) ? "offered" : "sent", results.bytes_sent, results);
  if (is_delivery_unknown(config))
    text += fmt::format("{:13}unknown: this is the offered rate, and a UDP sink acknowledges nothing\n", "delivery");
  if (config.mode != Mode::sink) text += format_throughput_row("received", results.bytes_received, results);
  if (config.uses_datagrams && config.mode != Mode::sink) {
    text += fmt::format("{:13}{} of {} datagrams\n", "lost", results.datagrams_lost, results.datagrams_sent);
  }
  if (results.overdue_count > 0) {
    text += fmt::format("{:13}{} round trips never started; their wait counts as latency\n", "overdue",
                        results.overdue_count);
  }
  if (results.error_count > 0) text += fmt::format("{:13}{}\n", "errors", results.error_count);

  const HistogramSnapshot latencies = results.latencies.take_snapshot();
  if (latencies.count() == 0) return text;
  text += fmt::format("{:11}", "latency");
  for (const Percentile& percentile : kPercentiles) {
    text += fmt::format("  {} {}", percentile.label,
                        format_duration(get_latency_percentile(latencies, results, percentile.fraction)));
  }
  return text + "\n\n" + format_histogram(latencies);
}

std::string format_json_report(const LoadConfig& config, const LoadResults& results) {
  nlohmann::ordered_json report{{"connections", config.connection_count},
                                {"size", config.message_bytes},
                                {"seconds", reactor::to_seconds(results.elapsed)},
                                {"round_trips", results.round_trip_count},
                                {"overdue", results.overdue_count},
                                {"bytes_sent", results.bytes_sent},
                                {"bytes_received", results.bytes_received},
                                {"datagrams_sent", results.datagrams_sent},
                                {"datagrams_lost", results.datagrams_lost},
                                {"errors", results.error_count}};
  if (is_delivery_unknown(config)) {
    report["offered_bytes_per_second"] = get_rate_per_second(results.bytes_sent, results);
    report["delivery"] = "unknown";
  }
  const HistogramSnapshot latencies = results.latencies.take_snapshot();
  for (const Percentile& percentile : kPercentiles) {
    auto& field = report["latency_seconds"][percentile.json_key];
    if (latencies.count() > 0)
      field = reactor::to_seconds(get_latency_percentile(latencies, results, percentile.fraction));
  }
  return report.dump() + "\n";
}

}  // namespace commands::bench
