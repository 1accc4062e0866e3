#include "commands/chat/room.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "commands/chat/member.h"
#include "commands/chat/roster.h"
#include "commands/chat/send_quota.h"
#include "tests/support/loop_test.h"

namespace commands::chat {
namespace {

using namespace std::chrono_literals;
using namespace support;

class RoomTest : public LoopTest {
 protected:
  // select() does not advance the clock, so no member reaches Room::kStallTimeout.
  RoomTest() {
    kernel.on_select = [](reactor::Duration) {};
  }

  // Destroying the loop closes the members, which refer to `room`.
  ~RoomTest() override { loop.reset(); }

  FakeDescriptor& join_room(std::size_t capacity = SIZE_MAX) {
    FakeDescriptor& descriptor = kernel.add_descriptor();
    descriptor.capacity = capacity;
    open_channel(*loop, descriptor, [this](reactor::Channel& channel) { Member::add_to(channel, *room); });
    return descriptor;
  }

  void run_milliseconds(int count = 100) {
    for (; count > 0; --count, run_turns()) FakeClock::advance(1ms);
  }

  static std::string repeat_line(const std::string& line, std::size_t count) {
    std::string text;
    while (count-- > 0) text += line;
    return text;
  }

  const std::string long_line = std::string(8000, 'x') + "\n";
  static constexpr RoomLimits kLimits{100'000, 5U << 20, 8U << 20, 12U << 20};
  std::optional<Room> room{std::in_place, *loop, kLimits, nullptr};
};

TEST_F(RoomTest, SlowReaderPausesOnlyFloodingMember) {
  join_room(0);
  FakeDescriptor& flooder = join_room();
  FakeDescriptor& sender = join_room();
  const FakeDescriptor& reader = join_room();
  flooder.incoming = repeat_line(long_line, 1000);
  run_milliseconds();
  const std::size_t unread_bytes = flooder.incoming.size();
  ASSERT_GT(unread_bytes, 0);
  sender.incoming = "hello\n";
  run_milliseconds();
  EXPECT_TRUE(reader.written.ends_with("<guest3> hello\n"));
  EXPECT_EQ(flooder.incoming.size(), unread_bytes);
}

TEST_F(RoomTest, HistoryIsBoundedAndReplayDoesNotPauseSenders) {
  FakeDescriptor& sender = join_room();
  for (int count = 0; count < 7; ++count, run_milliseconds(5)) sender.incoming += repeat_line(long_line, 128);
  const std::uint64_t history_bytes = loop->stats().history_bytes.get();
  EXPECT_LE(history_bytes, kLimits.history_bytes);
  EXPECT_GT(history_bytes, kLimits.history_bytes - 2 * long_line.size());
  join_room(0);
  sender.incoming += repeat_line(long_line, 128);
  run_milliseconds();
  EXPECT_EQ(sender.incoming.size() + loop->stats().buffered_input_bytes.get(), 0);
}

TEST_F(RoomTest, FloodOverManyConnectionsDoesNotPauseOthers) {
  // Replaying a full history to each of the 600 connections would copy 3 GB.
  RoomLimits limits = kLimits;
  limits.history_count = 1;
  room.emplace(*loop, limits, nullptr);

  join_room(0);
  FakeDescriptor& sender = join_room();
  for (int count = 0; count < 600; ++count, run_milliseconds(2)) {
    FakeDescriptor& flooder = join_room();
    flooder.incoming = repeat_line(long_line, 4);
    flooder.inject_error(ECONNRESET);
  }
  const FakeDescriptor& reader = join_room();
  sender.incoming = "hello\n";
  run_milliseconds(20);
  EXPECT_TRUE(reader.written.contains("<guest2> hello\n"));
}

TEST_F(RoomTest, DepartedMembersShareRetainedHistoryUpToTotalLimit) {
  FakeDescriptor& sender = join_room();
  std::vector<FakeDescriptor*> departed;
  const auto count_open = [&] { return std::ranges::count(departed, false, &FakeDescriptor::is_closed); };
  for (int generation = 1; generation <= 3; ++generation) {
    for (int count = 0; count < 5; ++count, run_milliseconds(2)) sender.incoming += repeat_line(long_line, 128);
    EXPECT_EQ(count_open(), std::ssize(departed));
    for (int count = 0; count < 3; ++count) departed.emplace_back(&join_room(0))->has_input_eof = true;
  }
  for (int count = 0; count < 3; ++count, run_milliseconds(2)) sender.incoming += repeat_line(long_line, 128);
  EXPECT_LE(count_open(), 6);
  EXPECT_GE(count_open(), 3);
}

TEST_F(RoomTest, PrivateMessagesHaveTotalLimit) {
  constexpr std::size_t kLinesPerRecipient = 64;
  FakeDescriptor& sender = join_room();
  std::vector<FakeDescriptor*> recipients;
  while (recipients.size() < 30) {
    recipients.push_back(&join_room(0));
    sender.incoming +=
        repeat_line(fmt::format("/msg guest{} {}", recipients.size() + 1, long_line), kLinesPerRecipient);
    run_milliseconds(10);
  }
  const auto open_count = static_cast<std::size_t>(std::ranges::count(recipients, false, &FakeDescriptor::is_closed));
  EXPECT_NEAR(static_cast<double>(open_count),
              static_cast<double>(kLimits.private_bytes) / ((kLinesPerRecipient - 8) * 8000), 2);
  EXPECT_FALSE(sender.is_closed);
}

// The Roster only stores the Member's address, so the member needs no channel.
class RosterTest : public RoomTest {
 protected:
  std::string get_who_text() {
    std::string text;
    for (const reactor::Slice& line : roster.get_who_reply()) text += line.view();
    return text;
  }

  reactor::LineDecoder decoder{kMaxLineBytes, nullptr};
  Member member{*room, decoder};
  Roster roster;
};

TEST_F(RosterTest, LookupIgnoresCase) {
  roster.add("Ada", member);
  EXPECT_EQ(roster.find("aDA"), &member);
  roster.remove("ADA");
  EXPECT_EQ(roster.find("Ada"), nullptr);
}

TEST_F(RosterTest, GuestNicksSkipNicksInUse) {
  roster.add("GUEST2", member);
  EXPECT_EQ(roster.generate_guest_nick(), "guest1");
  EXPECT_EQ(roster.generate_guest_nick(), "guest3");
}

TEST_F(RosterTest, WhoReplyIsSortedAndFollowsChanges) {
  roster.add("Bob", member);
  EXPECT_EQ(get_who_text(), "* 1 here: Bob\n");
  roster.add("ada", member);
  EXPECT_EQ(get_who_text(), "* 2 here: ada Bob\n");
  roster.remove("bob");
  EXPECT_EQ(get_who_text(), "* 1 here: ada\n");
}

TEST_F(RosterTest, WhoReplyIsSplitAtMaxLineBytes) {
  std::string expected_nicks;
  for (int index = 0; index < 600; ++index) {
    const std::string nick = fmt::format("{:032}", index);
    roster.add(nick, member);
    expected_nicks += " " + nick;
  }
  constexpr std::string_view kPrefix = "* 600 here:";
  std::string nicks;
  for (const reactor::Slice& line : roster.get_who_reply()) {
    EXPECT_LE(line.size(), kMaxLineBytes);
    ASSERT_TRUE(line.view().starts_with(kPrefix) && line.view().ends_with('\n'));
    nicks += strip_line_ending(line.view()).substr(kPrefix.size());
  }
  EXPECT_EQ(nicks, expected_nicks);
}

TEST(SendQuota, IsExceededAtBurstSize) {
  const reactor::Instant now{1h};
  SendQuota quota;
  EXPECT_FALSE(quota.is_exceeded(now, SendQuota::kReducedBurstBytes));
  quota.charge(SendQuota::kBurstBytes - 1, now);
  EXPECT_TRUE(quota.is_exceeded(now, SendQuota::kReducedBurstBytes));
  EXPECT_FALSE(quota.is_exceeded(now, SendQuota::kBurstBytes));
  quota.charge(1, now);
  EXPECT_TRUE(quota.is_exceeded(now, SendQuota::kBurstBytes));
}

TEST(SendQuota, AllowsSustainedRefillRate) {
  SendQuota quota;
  for (reactor::Instant now; now < reactor::Instant{100s}; now += 1s) {
    quota.charge(SendQuota::kBytesPerSecond, now);
    ASSERT_FALSE(quota.is_exceeded(now, SendQuota::kBurstBytes));
  }
}

TEST(SendQuota, RecoversOneSecondAfterAnyFlood) {
  const reactor::Instant now{1h};
  SendQuota quota;
  quota.charge(1U << 30, now);
  EXPECT_TRUE(quota.is_exceeded(now + 999ms, SendQuota::kBurstBytes));
  EXPECT_FALSE(quota.is_exceeded(now + 1001ms, SendQuota::kBurstBytes));
}

}  // namespace
}  // namespace commands::chat
