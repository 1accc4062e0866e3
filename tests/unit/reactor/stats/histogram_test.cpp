#include "reactor/stats/histogram.h"

#include <gtest/gtest.h>

#include "tests/support/random.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;

TEST(Histogram, PercentileErrorIsAtMostOneThirtySecond) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    support::Random random(seed);
    Histogram histogram;
    std::vector<Duration> durations(128);
    for (Duration& duration : durations) histogram.record(duration = Duration(random.next_log_uniform(1ULL << 40) - 1));
    std::ranges::sort(durations);
    const HistogramSnapshot snapshot = histogram.take_snapshot();
    for (std::size_t rank = 1; rank <= durations.size(); ++rank) {
      const Duration exact = durations[rank - 1];
      const Duration estimate = snapshot.get_percentile(static_cast<double>(rank) / 128);
      ASSERT_TRUE(estimate >= exact && estimate <= exact + exact / 32) << "seed " << seed << ", rank " << rank;
    }
  }
}

TEST(Histogram, ClampsOutOfRangeDurations) {
  Histogram histogram;
  histogram.record(-1s);
  histogram.record(kForever);
  EXPECT_EQ(histogram.take_snapshot().get_percentile(0.5), 0s);
  EXPECT_GT(histogram.take_snapshot().get_percentile(1), 4h);
}

TEST(Histogram, MergingDeltaRestoresSnapshot) {
  Histogram histogram;
  histogram.record(1ms);
  histogram.record(1s);
  HistogramSnapshot earlier = histogram.take_snapshot();
  histogram.record(1ms);
  const HistogramSnapshot delta = histogram.take_snapshot().get_delta_since(earlier);
  EXPECT_EQ(delta.count(), 1);
  EXPECT_LT(delta.get_percentile(1), 2ms);
  earlier.merge(delta);
  EXPECT_EQ(earlier.buckets(), histogram.take_snapshot().buckets());
}

}  // namespace
}  // namespace reactor
