// StreamTuner and CompressionTuner, against models of a link.
#include <gtest/gtest.h>

#include <map>

#include "commands/transfer/sender/compression_tuner.h"
#include "commands/transfer/sender/stream_tuner.h"

namespace commands::transfer {
namespace {

using namespace std::chrono_literals;
using Coverage = CompressionTuner::Coverage;

constexpr reactor::Duration kSampleDuration = 100ms;

reactor::Duration scale_sample_duration(double fraction) {
  return std::chrono::duration_cast<reactor::Duration>(kSampleDuration * fraction);
}

// Runs 10 minutes on a link that `saturating_count` streams fill, and returns the most frequent stream count.
std::size_t get_usual_stream_count(reactor::Duration round_trip_time, std::size_t saturating_count,
                                   double network_wait = 1) {
  StreamTuner tuner(round_trip_time, 16);
  tuner.record_backlog();
  std::map<std::size_t, int> sample_counts;
  for (int index = 0; index < 6000; ++index) {
    ++sample_counts[tuner.stream_count()];
    tuner.record_sample({.duration = kSampleDuration,
                         .network_wait_time = scale_sample_duration(network_wait),
                         .acknowledged_wire_bytes = 1000 * std::min(tuner.stream_count(), saturating_count)});
  }
  return std::ranges::max_element(sample_counts, {}, [](const auto& entry) { return entry.second; })->first;
}

TEST(StreamTuner, StartsFromTheRoundTripTimeOnceThereIsABacklog) {
  for (const auto& [round_trip_time, expected_count] : {std::pair{1ms, 1U}, {20ms, 8U}, {80ms, 16U}}) {
    StreamTuner tuner(round_trip_time, 16);
    EXPECT_EQ(tuner.stream_count(), 1U);
    tuner.record_backlog();
    EXPECT_EQ(tuner.stream_count(), expected_count);
  }
}

TEST(StreamTuner, FindsTheCountThatFillsTheLink) {
  EXPECT_EQ(get_usual_stream_count(1ms, 1), 1U);
  EXPECT_EQ(get_usual_stream_count(1ms, 4), 4U);
  EXPECT_EQ(get_usual_stream_count(1ms, 100), 16U);
  EXPECT_EQ(get_usual_stream_count(80ms, 4), 4U);
  EXPECT_EQ(get_usual_stream_count(80ms, 1), 1U);
}

TEST(StreamTuner, AddsNoStreamUnlessTheNetworkIsTheLimit) { EXPECT_EQ(get_usual_stream_count(1ms, 100, 0.1), 1U); }

// Rates are in bytes per sample. The source compresses to a quarter.
struct CompressionModel {
  LoadSample make_sample(const CompressionTuner& tuner) const {
    const double capacity = tuner.coverage() == Coverage::none ? 0 : level_1_rate / tuner.get_level();
    const double compressed = std::min(capacity, 4 * link_rate);
    const double link_share = tuner.coverage() == Coverage::partial ? partial_link_share : 1;
    const double uncompressed = tuner.coverage() == Coverage::all ? 0 : link_share * (link_rate - compressed / 4);
    // Sockets that drain faster than they are filled are always writable.
    const double compression_wait = tuner.coverage() == Coverage::all && compressed < 4 * link_rate ? 1 : 0;
    return {.duration = kSampleDuration,
            .network_wait_time = scale_sample_duration(1 - compression_wait),
            .compression_wait_time = scale_sample_duration(compression_wait),
            .compression_time = scale_sample_duration(capacity > 0 ? compressed / capacity : 0),
            .sent_source_bytes = static_cast<std::uint64_t>(compressed + uncompressed),
            .skipped_source_bytes = static_cast<std::uint64_t>(capacity > 0 ? uncompressed : 0)};
  }

  void run(CompressionTuner& tuner) const {
    for (int index = 0; index < 1000; ++index) tuner.record_sample(make_sample(tuner));
  }

  double link_rate;
  double level_1_rate = 1'000'000;
  // Below 1 if compression takes CPU time from the link.
  double partial_link_share = 1;
};

TEST(CompressionTuner, FollowsTheLink) {
  CompressionTuner tuner(1, true);
  CompressionModel{1'000}.run(tuner);
  EXPECT_EQ(std::pair(tuner.coverage(), tuner.get_level()), std::pair(Coverage::all, 6));
  CompressionModel{200'000}.run(tuner);
  EXPECT_EQ(std::pair(tuner.coverage(), tuner.get_level()), std::pair(Coverage::all, 1));
  CompressionModel{1'000'000}.run(tuner);
  EXPECT_EQ(tuner.coverage(), Coverage::partial);
  CompressionModel{.link_rate = 10'000'000, .partial_link_share = 0.5}.run(tuner);
  EXPECT_EQ(tuner.coverage(), Coverage::none);
  CompressionModel{1'000}.run(tuner);
  EXPECT_EQ(std::pair(tuner.coverage(), tuner.get_level()), std::pair(Coverage::all, 6));
}

TEST(CompressionTuner, CoversEverythingIfItMayNotSkip) {
  CompressionTuner tuner(1, false);
  CompressionModel{10'000'000}.run(tuner);
  EXPECT_EQ(std::pair(tuner.coverage(), tuner.get_level()), std::pair(Coverage::all, 1));
}

}  // namespace
}  // namespace commands::transfer
