#pragma once

#include <cstdint>

#include "reactor/base/clock.h"
#include "reactor/loop/backoff.h"
#include "reactor/loop/io_counters.h"

namespace reactor {

// The SelectStrategy heuristic that delays a select during a bulk transfer, so that input accumulates.
//
// A loop that is faster than its sender wakes up for every segment, and the wake-ups cost both sides more than the
// data does. A short delay batches the segments, like interrupt coalescing in a network card. It would slow a peer that
// waits for replies, so throughput is measured in sample windows: first a baseline window without delays, then
// coalescing windows for as long as they are not slower.
class ReadCoalescing {
 public:
  // Returns how long to sleep before the next select, or zero.
  Duration get_delay() const { return is_delay_due_ ? delay_ : Duration::zero(); }
  void record_turn(Instant now, const IoCounters& turn_io);

 private:
  struct SampleWindow {
    Instant start_time;
    std::uint64_t byte_count = 0;
    unsigned turn_count = 0;
  };

  bool is_coalescing() const { return remaining_window_count_ > 0; }
  void finish_baseline_window(Duration elapsed);
  void finish_coalescing_window(bool met_baseline);

  SampleWindow window_;
  Duration delay_{};
  // A coalescing window that takes longer than this is slower than the baseline.
  Duration window_timeout_{};
  // Coalescing windows until the next baseline window.
  unsigned remaining_window_count_ = 0;
  Backoff backoff_;
  bool is_delay_due_ = false;
};

}  // namespace reactor
