#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/common/metrics/metrics.h"
#include "reactor/base/clock.h"
#include "reactor/stats/histogram.h"

namespace commands::metrics {

// A one-shot report takes two samples this far apart, to compute current rates.
inline constexpr reactor::Duration kSampleInterval = std::chrono::milliseconds(250);

// A snapshot of one event loop.
struct LoopSample {
  std::string name;
  std::string phase;
  // Metrics of MetricKind::interval are zero until a Report computes them.
  MetricValues values;
  reactor::HistogramSnapshot turn_durations;
};

// A snapshot of one connection.
struct ConnectionSample {
  std::string loop_name;
  std::string peer_address;
  double age_seconds = 0;
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
  std::uint64_t queued_bytes = 0;
  std::uint64_t unacknowledged_bytes = 0;
  // TCP only.
  std::optional<double> round_trip_seconds;
};

// A snapshot of one process. All strings are already escaped.
struct Sample {
  int pid = 0;
  std::string command;
  double uptime_seconds = 0;
  std::vector<std::string> listen_addresses;
  std::vector<LoopSample> loops;
  // Set only if the query requested connections.
  std::optional<std::vector<ConnectionSample>> connections;
  // The names of the loops that did not list their connections in time.
  std::vector<std::string> unresponsive_loops;
};

}  // namespace commands::metrics
