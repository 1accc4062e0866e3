#include "commands/transfer/sender/compression_tuner.h"

#include <algorithm>
#include <utility>

namespace commands::transfer {
namespace {

constexpr reactor::Duration kMaxStepDelay = std::chrono::seconds(64);
constexpr reactor::Duration kCoverageWindowDuration = std::chrono::milliseconds(200);
// Fractions of a sample's duration. A short wait only means that the streams have taken a burst of chunks.
constexpr double kMaxCompressionWait = 0.75;
constexpr double kMinNetworkWaitToRaise = 0.75;
constexpr double kMaxUtilizationToRaise = 0.25;
constexpr double kMinUtilizationToSkip = 0.5;
// If compression handles all but this fraction of the source, the network alone cannot be faster.
constexpr double kMinSkippedFractionToDisable = 0.25;

}  // namespace

void CompressionTuner::StepDelay::restart() {
  remaining_ = next_;
  next_ = std::min(2 * next_, kMaxStepDelay);
}

void CompressionTuner::record_sample(const LoadSample& sample) {
  raise_delay_.advance(sample.duration);
  switch_delay_.advance(sample.duration);
  if (coverage_ == Coverage::all) return tune_level(sample);
  window_ += sample;
  if (window_.duration >= kCoverageWindowDuration) tune_coverage(std::exchange(window_, {}));
}

void CompressionTuner::tune_level(const LoadSample& sample) {
  if (sample.get_fraction(sample.compression_wait_time) > kMaxCompressionWait) {
    if (level_index_ == 0 && may_skip_) coverage_ = Coverage::partial;
    if (level_index_ > 0) --level_index_;
    return raise_delay_.restart();
  }
  const bool has_spare_time = sample.get_fraction(sample.network_wait_time) > kMinNetworkWaitToRaise &&
                              sample.compression_time > reactor::Duration::zero() &&
                              get_utilization(sample) < kMaxUtilizationToRaise;
  if (has_spare_time && level_index_ + 1 < kLevels.size() && raise_delay_.has_expired()) ++level_index_;
}

void CompressionTuner::tune_coverage(const LoadSample& window) {
  if (coverage_ == Coverage::partial && get_utilization(window) < kMinUtilizationToSkip) {
    coverage_ = Coverage::all;
    return;
  }
  const double bytes_per_second = window.get_rate(window.sent_source_bytes);
  const bool may_gain = coverage_ == Coverage::none ? window.is_network_limited()
                                                    : window.get_rate(window.skipped_source_bytes) >
                                                          kMinSkippedFractionToDisable * bytes_per_second;
  if (!may_gain || (bytes_per_second >= other_bytes_per_second_ && !switch_delay_.has_expired())) return;
  if (switch_delay_.has_expired()) switch_delay_.restart();
  other_bytes_per_second_ = bytes_per_second;
  coverage_ = coverage_ == Coverage::none ? Coverage::partial : Coverage::none;
}

double CompressionTuner::get_utilization(const LoadSample& sample) const {
  return sample.get_fraction(sample.compression_time) / static_cast<double>(thread_count_);
}

}  // namespace commands::transfer
