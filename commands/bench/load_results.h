#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "reactor/stats/histogram.h"

namespace commands::bench {

// The measurements, summed over all connections.
struct LoadResults {
  void record_latency(reactor::Duration latency, std::uint64_t count = 1) {
    latencies.record(latency, count);
    max_latency = std::max(max_latency, latency);
  }

  std::uint64_t round_trip_count = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t datagrams_sent = 0;
  std::uint64_t datagrams_lost = 0;
  // Round trips that --rate had scheduled, but that had not started when the run ended.
  std::uint64_t overdue_count = 0;
  // Connections that failed.
  std::uint64_t error_count = 0;
  std::string first_error;
  reactor::Duration elapsed{};
  reactor::Histogram latencies;
  reactor::Duration max_latency{};
};

}  // namespace commands::bench
