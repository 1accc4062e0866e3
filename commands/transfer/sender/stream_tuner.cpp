#include "commands/transfer/sender/stream_tuner.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace commands::transfer {
namespace {

using namespace std::chrono_literals;

constexpr reactor::Duration kRoundTripTimePerStream = 2500us;
// Long enough for a new connection's handshakes and slow start.
constexpr int kRoundTripsPerWindow = 8;
constexpr reactor::Duration kMinWindowDuration = 300ms;
constexpr unsigned kMinHoldWindowCount = 16;
constexpr unsigned kMaxHoldWindowCount = 128;
// The throughput, relative to the baseline, at which an experiment succeeds.
constexpr double kMinGrowthRatio = 1.15;
constexpr double kMinShrinkRatio = 0.98;

}  // namespace

StreamTuner::StreamTuner(reactor::Duration round_trip_time, std::size_t max_stream_count)
    : round_trip_time_(round_trip_time), max_stream_count_(max_stream_count), hold_window_count_(kMinHoldWindowCount) {}

void StreamTuner::record_backlog() {
  if (phase_ != Phase::idle) return;
  stream_count_ =
      std::clamp(static_cast<std::size_t>(round_trip_time_ / kRoundTripTimePerStream), 1UZ, max_stream_count_);
  phase_ = Phase::holding;
}

void StreamTuner::record_sample(const LoadSample& sample) {
  window_ += sample;
  if (window_.duration < std::max(kMinWindowDuration, kRoundTripsPerWindow * round_trip_time_)) return;
  const LoadSample window = std::exchange(window_, {});
  const double bytes_per_second = window.get_rate(window.acknowledged_wire_bytes);
  switch (phase_) {
    case Phase::idle: return;
    case Phase::holding:
      if (--remaining_hold_window_count_ == 0) phase_ = Phase::measuring_baseline;
      return;
    case Phase::measuring_baseline:
      baseline_bytes_per_second_ = bytes_per_second;
      if (window.is_network_limited()) start_experiment();
      return;
    case Phase::settling: phase_ = Phase::measuring_experiment; return;
    case Phase::measuring_experiment: return finish_experiment(bytes_per_second);
  }
}

void StreamTuner::start_experiment() {
  baseline_stream_count_ = stream_count_;
  const std::size_t count = is_growing_ ? 2 * stream_count_ : stream_count_ * 3 / 4;
  stream_count_ = std::clamp(count, 1UZ, max_stream_count_);
  if (stream_count_ == baseline_stream_count_) return hold_and_reverse();
  phase_ = Phase::settling;
}

void StreamTuner::finish_experiment(double bytes_per_second) {
  if (bytes_per_second <= baseline_bytes_per_second_ * (is_growing_ ? kMinGrowthRatio : kMinShrinkRatio)) {
    stream_count_ = baseline_stream_count_;
    return hold_and_reverse();
  }
  // Keeping the maximum stops small losses from adding up over several steps.
  baseline_bytes_per_second_ = std::max(baseline_bytes_per_second_, bytes_per_second);
  hold_window_count_ = kMinHoldWindowCount;
  start_experiment();
}

void StreamTuner::hold_and_reverse() {
  phase_ = Phase::holding;
  is_growing_ = !is_growing_ || stream_count_ == 1;
  remaining_hold_window_count_ = hold_window_count_;
  hold_window_count_ = std::min(2 * hold_window_count_, kMaxHoldWindowCount);
}

}  // namespace commands::transfer
