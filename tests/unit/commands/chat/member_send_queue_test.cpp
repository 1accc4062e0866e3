#include "commands/chat/member_send_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>

#include "commands/chat/broadcast_buffer.h"
#include "commands/chat/history.h"
#include "tests/support/random.h"

namespace commands::chat {
namespace {

using reactor::Slice;
using support::Random;

constexpr std::size_t kBlockBytes = BroadcastBuffer::kBlockBytes;

// Returns 1 byte to 2 blocks of random data.
std::string_view generate_text(Random& random) {
  static const std::string kRandomBytes = Random(0).next_bytes(3 * kBlockBytes);
  const std::size_t offset = random.next_below(kBlockBytes);
  return std::string_view(kRandomBytes).substr(offset, random.next_log_uniform(2 * kBlockBytes));
}

std::string pop_all(MemberSendQueue& queue) {
  std::string text;
  while (!queue.empty()) text += queue.pop_slice().view();
  return text;
}

std::string replay_history(const History& history) {
  MemberSendQueue queue;
  history.replay_into(queue);
  return pop_all(queue);
}

TEST(BroadcastBuffer, MatchesStringModel) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    BroadcastBuffer buffer;
    std::string model;
    std::size_t begin = 0;
    for (int step = 0; step < 100; ++step) {
      // Sometimes ends exactly on a block boundary.
      const std::string_view text =
          generate_text(random).substr(0, random.is_one_in(4) ? kBlockBytes - model.size() % kBlockBytes : SIZE_MAX);
      buffer.append(text);
      model += text;
      ASSERT_EQ(buffer.end(), model.size());

      const std::size_t position = begin + random.next_below(model.size() - begin);
      const Slice slice = buffer.get_slice(position);
      if (random.is_one_in(4)) buffer.discard_before(begin = random.pick_one({position, model.size()}));
      ASSERT_TRUE(slice.view() == std::string_view(model).substr(position, kBlockBytes - position % kBlockBytes));
    }
  }
}

TEST(BroadcastBuffer, SliceOutlivesItsDiscardedBlock) {
  BroadcastBuffer buffer;
  buffer.append(std::string(kBlockBytes, 'a'));
  const Slice slice = buffer.get_slice(kBlockBytes - 3);
  buffer.discard_before(buffer.end());
  buffer.append(std::string(kBlockBytes, 'b'));
  EXPECT_EQ(slice.view(), "aaa");
}

TEST(MemberSendQueue, MatchesStringModel) {
  struct ModeledQueue {
    MemberSendQueue queue;
    std::string expected;
    bool is_subscribed = false;
  };
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    BroadcastBuffer buffer;
    std::array<ModeledQueue, 3> members;
    for (int step = 0; step < 200; ++step) {
      auto& [queue, expected, is_subscribed] = members[random.next_below(members.size())];
      const std::string_view text = generate_text(random);
      const std::size_t action = random.next_below(10);
      if (action == 0) {
        is_subscribed = !is_subscribed;
        if (is_subscribed) {
          queue.subscribe(buffer);
        } else {
          queue.unsubscribe();
        }
      } else if (action == 1) {
        queue.push_private(Slice::copy_of(text));
        expected += text;
      } else if (action < 6) {
        const bool is_own_line = is_subscribed && random.is_one_in(2);
        buffer.append(text);
        if (is_own_line) queue.skip_last(text.size());
        for (ModeledQueue& member : members) {
          if (member.is_subscribed && !(is_own_line && &member.queue == &queue)) member.expected += text;
        }
      } else if (!queue.empty()) {
        const Slice slice = queue.pop_slice();
        ASSERT_TRUE(!slice.empty() && expected.starts_with(slice.view()));
        expected.erase(0, slice.size());
      }

      BroadcastBuffer::Position min_position = buffer.end();
      for (const ModeledQueue& member : members) {
        ASSERT_EQ(member.queue.size(), member.expected.size());
        ASSERT_LE(member.queue.private_bytes(), member.queue.size());
        if (member.is_subscribed) min_position = std::min(min_position, member.queue.position());
      }
      buffer.discard_before(min_position);
    }
    for (ModeledQueue& member : members) ASSERT_TRUE(pop_all(member.queue) == member.expected);
  }
}

TEST(MemberSendQueue, ExemptBytesAreNotLag) {
  BroadcastBuffer buffer;
  MemberSendQueue queue;
  queue.subscribe(buffer);
  queue.push_private(Slice::copy_of("history\n"));
  EXPECT_EQ(queue.private_bytes(), 8);
  queue.exempt_from_lag();
  EXPECT_EQ(queue.private_bytes(), 0);
  buffer.append("new\n");
  EXPECT_EQ(queue.get_lag_bytes(), 4);
  EXPECT_EQ(queue.pop_slice().view(), "history\n");
  EXPECT_EQ(queue.get_lag_bytes(), 4);
}

TEST(MemberSendQueue, CopiesSlicesThatRetainMostlySkippedBlocks) {
  BroadcastBuffer buffer;
  MemberSendQueue queue;
  queue.subscribe(buffer);
  buffer.append("short\n");
  const Slice shared_slice = buffer.get_slice(0);
  const std::string own_line(1U << 20, 'x');
  for (int count = 0; count < 4; ++count) {
    EXPECT_EQ(queue.private_bytes(), 0);
    buffer.append(own_line);
    queue.skip_last(own_line.size());
  }
  EXPECT_EQ(queue.private_bytes(), shared_slice.size());
  const Slice slice = queue.pop_slice();
  EXPECT_EQ(slice.view(), "short\n");
  EXPECT_FALSE(slice.view().data() == shared_slice.view().data());
}

TEST(History, KeepsNewestMessagesUpToCount) {
  History history(2, 100);
  EXPECT_EQ(replay_history(history), "");
  for (const char* message : {"a\n", "b\n", "c\n"}) history.append(message);
  EXPECT_EQ(replay_history(history), "b\nc\n");
  EXPECT_EQ(replay_history(history), "b\nc\n");
}

TEST(History, KeepsWholeMessagesUpToByteLimit) {
  History history(100, 2 * kBlockBytes);
  for (const char letter : {'a', 'b', 'c', 'd'}) history.append(std::string(50'000, letter));
  EXPECT_EQ(history.size_bytes(), 100'000);
  EXPECT_TRUE(replay_history(history) == std::string(50'000, 'c') + std::string(50'000, 'd'));
}

TEST(History, DropsMessageLargerThanByteLimit) {
  History history(10, 4);
  history.append("too long\n");
  EXPECT_EQ(history.size_bytes(), 0);
  history.append("ok\n");
  EXPECT_EQ(replay_history(history), "ok\n");
}

TEST(History, IsDisabledByZeroCount) {
  History history(0, 100);
  history.append("a\n");
  EXPECT_EQ(replay_history(history), "");
}

}  // namespace
}  // namespace commands::chat
