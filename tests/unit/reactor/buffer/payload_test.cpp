#include "reactor/buffer/payload.h"

#include <gtest/gtest.h>

#include <array>

#include "tests/support/piped_payload.h"
#include "tests/support/random.h"

namespace reactor {
namespace {

using namespace support;

TEST(Slice, MatchesStringModelWhileSharingBuffers) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    std::array<Slice, 4> slices;
    std::array<std::string, 4> models;
    for (int step = 0; step < 200; ++step) {
      const std::size_t first_index = random.next_below(4);
      const std::size_t second_index = random.next_below(4);
      const std::size_t offset = random.next_below(models[first_index].size() + 1);
      const std::string text = random.next_bytes(random.next_log_uniform(200) - 1);
      switch (random.next_below(5)) {
        case 0:
          slices[first_index] = Slice::copy_of(text);
          models[first_index] = text;
          break;
        case 1:
          slices[second_index] = slices[first_index].share(offset, text.size());
          models[second_index] = models[first_index].substr(offset, text.size());
          break;
        case 2:
          slices[first_index].remove_prefix(offset);
          models[first_index].erase(0, offset);
          break;
        case 3:
          slices[first_index].truncate(offset);
          models[first_index].resize(offset);
          break;
        default:
          if (slices[first_index].try_append(text)) models[first_index] += text;
      }
      for (std::size_t index = 0; index < 4; ++index) ASSERT_EQ(slices[index].view(), models[index]) << "seed " << seed;
    }
  }
}

TEST(Slice, ReusesAReleasedBuffer) {
  const void* address = Slice::allocate(1000).span().data();
  EXPECT_EQ(Slice::allocate(1024).span().data(), address);
}

TEST(Slice, RejectsSizeAboveOneGibibyte) { EXPECT_THROW(Slice::allocate((1U << 30) + 1), std::length_error); }

TEST(PipePool, DoesNotReuseNonEmptyPipe) {
  make_piped_payload("secret");
  EXPECT_EQ(make_piped_payload("public").view(), "public");
}

TEST(Payload, DiscardedBytesHaveASizeButNoData) {
  Payload payload = DiscardedBytes{5};
  EXPECT_EQ(payload.size(), 5);
  EXPECT_THROW(payload.bytes(), std::logic_error);
}

}  // namespace
}  // namespace reactor
