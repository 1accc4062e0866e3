#include "reactor/stats/histogram.h"

namespace reactor {

void HistogramSnapshot::add(Duration upper_bound, std::uint64_t count) {
  if (count > 0) buckets_[upper_bound] += count;
}

void HistogramSnapshot::merge(const HistogramSnapshot& other) {
  for (const auto& [upper_bound, count] : other.buckets_) add(upper_bound, count);
}

HistogramSnapshot HistogramSnapshot::get_delta_since(const HistogramSnapshot& earlier) const {
  HistogramSnapshot delta;
  for (const auto& [upper_bound, count] : buckets_) {
    const auto earlier_bucket = earlier.buckets_.find(upper_bound);
    delta.add(upper_bound,
              earlier_bucket == earlier.buckets_.end() ? count : count - std::min(count, earlier_bucket->second));
  }
  return delta;
}

std::uint64_t HistogramSnapshot::count() const {
  std::uint64_t total = 0;
  for (const auto& [upper_bound, count] : buckets_) total += count;
  return total;
}

Duration HistogramSnapshot::get_percentile(double fraction) const {
  const double target_rank = fraction * static_cast<double>(count());
  std::uint64_t cumulative_count = 0;
  for (const auto& [upper_bound, count] : buckets_) {
    cumulative_count += count;
    if (static_cast<double>(cumulative_count) >= target_rank) return upper_bound;
  }
  return Duration::zero();
}

HistogramSnapshot Histogram::take_snapshot() const {
  HistogramSnapshot snapshot;
  for (std::size_t bucket_index = 0; bucket_index < counts_.size(); ++bucket_index) {
    snapshot.add(get_upper_bound(bucket_index), counts_[bucket_index].get());
  }
  return snapshot;
}

Duration Histogram::get_upper_bound(std::size_t bucket_index) {
  const std::size_t shift = std::max<std::size_t>(bucket_index >> kPrecisionBits, 1) - 1;
  const std::size_t leading_bits = bucket_index - (shift << kPrecisionBits);
  return Duration(((leading_bits + 1) << shift) - 1);
}

}  // namespace reactor
