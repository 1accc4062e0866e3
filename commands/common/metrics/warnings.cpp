#include "commands/common/metrics/warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "commands/common/text/format.h"

namespace commands::metrics {
namespace {

// Load is uneven if the busiest worker has at least this busy_share, and at least this multiple of the least busy
// one's.
constexpr double kMinUnevenBusyShare = 0.3;
constexpr double kMinUnevenRatio = 3;

// The loops that a warning applies to, and the sum of the measured value over those loops.
struct AffectedLoops {
  explicit operator bool() const { return !names.empty(); }

  // Examples: "main", "worker-1 and worker-2", "3 loops".
  std::string format_names() const {
    if (names.size() == 1) return names[0];
    return names.size() == 2 ? fmt::format("{} and {}", names[0], names[1]) : fmt::format("{} loops", names.size());
  }
  std::string format_names_with_verb() const { return format_names() + (names.size() == 1 ? " is" : " are"); }

  std::vector<std::string> names;
  double sum = 0;
};

// Selects the loops for which `get_value(loop_index)` is positive.
template <class ValueFunction>
AffectedLoops find_affected_loops(const Report& report, ValueFunction get_value) {
  AffectedLoops loops;
  for (std::size_t index = 0; index < report.current.loops.size(); ++index) {
    if (const double value = get_value(index); value > 0) {
      loops.names.push_back(report.current.loops[index].name);
      loops.sum += value;
    }
  }
  return loops;
}

AffectedLoops find_loops_with_increase(const Report& report, MetricId id) {
  return find_affected_loops(report, [&](std::size_t index) { return report.get_increase(index, id); });
}

bool is_stalled(const LoopSample& loop) { return loop.values[MetricId::stalled_seconds] > 0; }

void check_stalls(const Report& report, Lines& warnings) {
  for (const LoopSample& loop : report.current.loops) {
    if (!is_stalled(loop)) continue;
    warnings.push_back(fmt::format("{} is stalled: blocked in the {} phase for {}.", loop.name, loop.phase,
                                   format_seconds(loop.values[MetricId::stalled_seconds])));
  }
  for (const std::string& name : report.current.unresponsive_loops) {
    warnings.push_back(fmt::format("{} did not respond, so its connections are missing from the list.", name));
  }
  if (const AffectedLoops loops = find_loops_with_increase(report, MetricId::stalls)) {
    warnings.push_back(fmt::format("{} stalled {} in this interval; the longest turn took {}.", loops.format_names(),
                                   format_count(loops.sum, "time"),
                                   format_seconds(report.total.values[MetricId::turn_max_seconds])));
  }
}

void check_error_counters(const Report& report, Lines& warnings) {
  if (const AffectedLoops loops = find_loops_with_increase(report, MetricId::accept_failures)) {
    warnings.push_back(
        fmt::format("Accepts are failing: {} in this interval, with {} open. See the server's stderr for the cause.",
                    format_count(loops.sum, "failure"),
                    format_count(report.total.values[MetricId::connections_open], "connection")));
  }
  if (const double dropped_count = report.total.values[MetricId::datagrams_dropped]; dropped_count > 0) {
    warnings.push_back(fmt::format("{} dropped since startup, {:.0f} in this interval.",
                                   format_count(dropped_count, "datagram"),
                                   find_loops_with_increase(report, MetricId::datagrams_dropped).sum));
  }
  if (const AffectedLoops loops = find_loops_with_increase(report, MetricId::selector_rebuilds)) {
    warnings.push_back(fmt::format("{} rebuilt a spinning selector.", loops.format_names()));
  }
}

void check_slow_readers(const Report& report, Lines& warnings) {
  // Brief back-pressure is normal, so both samples must show slow readers.
  const AffectedLoops loops = find_affected_loops(report, [&](std::size_t index) {
    return std::min(report.previous.loops[index].values[MetricId::slow_readers],
                    report.current.loops[index].values[MetricId::slow_readers]);
  });
  if (!loops) return;
  warnings.push_back(fmt::format("{} waiting on {}, with {} queued{}.", loops.format_names_with_verb(),
                                 format_count(loops.sum, "slow reader"),
                                 format_bytes(report.total.values[MetricId::queued_bytes]),
                                 report.current.connections ? "" : "; see --connections"));
}

void check_saturation(const Report& report, Lines& warnings) {
  const AffectedLoops loops = find_affected_loops(report, [&](std::size_t index) {
    const LoopSample& loop = report.current.loops[index];
    const double busy_share = loop.values[MetricId::busy_share];
    return busy_share >= kSaturationThreshold && !is_stalled(loop) ? busy_share : 0;
  });
  if (!loops) return;
  warnings.push_back(fmt::format("{} saturated: busy {:.0f}% of the time.", loops.format_names_with_verb(),
                                 100 * loops.sum / static_cast<double>(loops.names.size())));
}

void check_load_balance(const Report& report, Lines& warnings) {
  const auto get_busy_share = [](const LoopSample* loop) { return loop->values[MetricId::busy_share]; };
  std::vector<const LoopSample*> workers;
  // Index 0 is the main loop, whose workload is not comparable.
  for (std::size_t index = 1; index < report.current.loops.size(); ++index) {
    if (!is_stalled(report.current.loops[index])) workers.push_back(&report.current.loops[index]);
  }
  if (workers.empty()) return;
  const auto [least_busy, busiest] = std::ranges::minmax(workers, {}, get_busy_share);
  const double min_share = get_busy_share(least_busy);
  const double max_share = get_busy_share(busiest);
  if (max_share < kMinUnevenBusyShare || max_share < kMinUnevenRatio * min_share) return;
  warnings.push_back(fmt::format("Load is uneven: {} is {:.0f}% busy and {} is {:.0f}% busy.", busiest->name,
                                 100 * max_share, least_busy->name, 100 * min_share));
}

}  // namespace

Lines find_warnings(const Report& report) {
  Lines warnings;
  check_stalls(report, warnings);
  check_error_counters(report, warnings);
  check_slow_readers(report, warnings);
  check_saturation(report, warnings);
  check_load_balance(report, warnings);
  return warnings;
}

}  // namespace commands::metrics
