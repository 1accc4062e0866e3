#pragma once

#include <cstddef>

#include "commands/common/metrics/sample.h"

namespace commands::metrics {

// The activity of a process between two samples.
struct Report {
  Report(Sample previous_sample, Sample current_sample);

  double get_increase(std::size_t loop_index, MetricId id) const {
    return current.loops[loop_index].values[id] - previous.loops[loop_index].values[id];
  }

  // Has the same number of loops as `current`.
  Sample previous;
  // Includes the interval metrics. Connections are sorted by queued bytes and then by age, both descending.
  Sample current;
  // The aggregate of all loops: counts and rates are summed, and shares are averaged.
  LoopSample total;
  double interval_seconds;
};

}  // namespace commands::metrics
