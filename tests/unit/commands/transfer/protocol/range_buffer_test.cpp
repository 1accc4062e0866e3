#include "commands/transfer/protocol/range_buffer.h"

#include <gtest/gtest.h>

#include "commands/transfer/protocol/checkpoint_list.h"
#include "tests/support/random.h"

namespace commands::transfer {
namespace {

TEST(RangeBuffer, HoldsEachInsertedByteOnce) {
  const std::string stream = support::Random(0).next_bytes(40'000);
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    support::Random random(seed);
    RangeBuffer buffer;
    std::string expected(stream.size(), '-');
    const std::size_t min_offset = random.next_below(1000);
    for (int step = 0; step < 30; ++step) {
      if (step == 15) buffer.discard_before(min_offset);
      const std::size_t offset = random.next_log_uniform(stream.size()) - 1;
      const std::string_view data = std::string_view(stream).substr(offset, random.next_log_uniform(20'000));
      buffer.insert(offset, reactor::Slice::copy_of(data));
      expected.replace(offset, data.size(), data.size(), '+');
    }
    expected.replace(0, min_offset, min_offset, '-');
    ASSERT_EQ(buffer.byte_count(), static_cast<std::size_t>(std::ranges::count(expected, '+'))) << seed;
    std::string actual(stream.size(), '-');
    for (std::uint64_t end_offset = 0; !buffer.empty();) {
      const auto [offset, data] = buffer.take_front(random.next_log_uniform(20'000));
      ASSERT_GE(offset, std::exchange(end_offset, offset + data.size())) << seed;
      ASSERT_TRUE(data.view() == stream.substr(offset, data.size())) << seed;
      actual.replace(offset, data.size(), data.size(), '+');
    }
    ASSERT_TRUE(actual == expected) << seed;
  }
}

TEST(RangeBuffer, JoinsTinyPieces) {
  RangeBuffer buffer;
  for (std::uint64_t offset = 0; offset < 100'000; ++offset) buffer.insert(offset, reactor::Slice::copy_of("x"));
  EXPECT_EQ(buffer.range_count(), 2U);
}

TEST(Checksum, MatchesXxh128sum) { EXPECT_EQ(Checksum().get_digest().to_string(), "99aa06d3014798d86001c324468d497f"); }

TEST(CheckpointList, ContinuesFromAnyCheckpoint) {
  const std::string stream = support::Random(0).next_bytes(200'000);
  Checksum whole;
  whole.append(stream);
  CheckpointList list(150'000);
  list.append(std::string_view(stream).substr(0, 7));
  list.append(std::string_view(stream).substr(7));
  std::vector<std::uint64_t> offsets;
  for (Checksum checksum : list.checkpoints()) {
    offsets.push_back(checksum.size());
    checksum.append(std::string_view(stream).substr(checksum.size()));
    EXPECT_EQ(checksum.get_digest(), whole.get_digest());
  }
  EXPECT_EQ(offsets, (std::vector<std::uint64_t>{65'536, 131'072, 150'000}));
  EXPECT_EQ(list.get_total_count(), 3U);
}

TEST(CheckpointList, HasABoundedCount) {
  EXPECT_EQ(CheckpointList(0).get_total_count(), 0U);
  EXPECT_EQ(CheckpointList((1UL << 40) + 1).get_total_count(), CheckpointList::kMaxCheckpointCount);
  EXPECT_EQ(CheckpointList(UINT64_MAX).get_total_count(), CheckpointList::kMaxCheckpointCount);
}

}  // namespace
}  // namespace commands::transfer
