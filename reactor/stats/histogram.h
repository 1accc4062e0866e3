#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>

#include "reactor/base/clock.h"
#include "reactor/stats/counter.h"

namespace reactor {

// A copy of a Histogram's non-empty buckets. Maps each bucket's inclusive upper bound to its sample count.
class HistogramSnapshot {
 public:
  using Buckets = std::map<Duration, std::uint64_t>;

  void add(Duration upper_bound, std::uint64_t count);
  void merge(const HistogramSnapshot& other);
  // Returns the samples that were recorded after the snapshot `earlier`.
  HistogramSnapshot get_delta_since(const HistogramSnapshot& earlier) const;

  std::uint64_t count() const;
  // Returns the smallest upper bound that covers `fraction` (0 to 1) of the samples, or zero if there are none.
  Duration get_percentile(double fraction) const;
  const Buckets& buckets() const { return buckets_; }

 private:
  Buckets buckets_;
};

// A log-linear histogram of durations, with a relative error of at most 1/32. Recording takes constant time and space.
// One thread records, and any thread may take a snapshot.
class Histogram {
 public:
  void record(Duration duration, std::uint64_t count = 1) { counts_[get_bucket_index(duration)].add(count); }
  HistogramSnapshot take_snapshot() const;

 private:
  static constexpr unsigned kPrecisionBits = 5;
  static constexpr unsigned kRangeBits = 44;  // 2^44 ns is almost 5 hours. Longer durations are clamped.

  static std::size_t get_bucket_index(Duration duration) {
    const auto value =
        static_cast<std::uint64_t>(std::clamp<Duration::rep>(duration.count(), 0, (1LL << kRangeBits) - 1));
    const auto shift = static_cast<unsigned>(std::bit_width(value >> (kPrecisionBits + 1)));
    return (shift << kPrecisionBits) + (value >> shift);
  }
  static Duration get_upper_bound(std::size_t bucket_index);

  std::array<Counter, (kRangeBits - kPrecisionBits + 1) << kPrecisionBits> counts_;
};

}  // namespace reactor
