#pragma once

#include <cstddef>
#include <cstdint>

#include "commands/transfer/sender/load_sample.h"

namespace commands::transfer {

// Chooses the number of parallel streams.
//
// A connection moves one TCP window per round trip, so the first estimate grows with the round-trip time. After that,
// the tuner experiments while the network is the limit. It doubles the count for as long as that raises the throughput,
// and removes a quarter for as long as that does not lower it. A failed experiment is undone, and delays the next.
class StreamTuner {
 public:
  StreamTuner(reactor::Duration round_trip_time, std::size_t max_stream_count);

  // The source has produced more than one stream can send at once. Until then, the count is 1.
  void record_backlog();
  void record_sample(const LoadSample& sample);
  // A stream has failed, so the current measurement does not show the effect of the count.
  void discard_measurement() { window_ = {}; }

  std::size_t stream_count() const { return stream_count_; }

 private:
  enum class Phase : std::uint8_t { idle, holding, measuring_baseline, settling, measuring_experiment };

  void start_experiment();
  void finish_experiment(double bytes_per_second);
  void hold_and_reverse();

  reactor::Duration round_trip_time_;
  std::size_t max_stream_count_;
  std::size_t stream_count_ = 1;
  Phase phase_ = Phase::idle;
  // Each phase lasts one window, apart from `holding`.
  LoadSample window_;
  unsigned hold_window_count_;
  unsigned remaining_hold_window_count_ = 1;
  bool is_growing_ = true;
  std::size_t baseline_stream_count_ = 1;
  double baseline_bytes_per_second_ = 0;
};

}  // namespace commands::transfer
