#include "reactor/channel/channel.h"

#include <thread>

#include "reactor/channel/channel_handle.h"
#include "reactor/handlers/echo_handler.h"
#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using namespace support;

class ChannelClose : public LoopTest {
 protected:
  // A select does not advance the clock; only run_for() does.
  ChannelClose() {
    kernel.on_select = [](Duration) {};
  }

  void run_for(Duration duration) {
    for (const Instant deadline = loop->now() + duration; loop->now() < deadline; run_turns(2))
      FakeClock::advance(50ms);
  }

  FakeDescriptor& descriptor = kernel.add_descriptor();
  Channel& channel = open_recorded_channel(descriptor).channel();
};

TEST_F(ChannelClose, FlushThenResetDeliversAndSendsNoEof) {
  descriptor.capacity = 2;
  channel.write("abc"sv);
  channel.shutdown_output();
  channel.close(CloseMode::flush_then_reset);
  for (int count = 0; count < 2; ++count) {
    run_for(1min);
    EXPECT_TRUE(channel.is_open());
    descriptor.acknowledge();
  }
  run_for(1s);
  EXPECT_EQ(descriptor.written, "abc");
  EXPECT_TRUE(descriptor.is_closed);
  EXPECT_FALSE(descriptor.is_half_closed || descriptor.closed_normally);
}

TEST_F(ChannelClose, LaterCallEscalatesButNeverRelaxesMode) {
  descriptor.capacity = 0;
  channel.write("abc"sv);
  for (const CloseMode mode : {CloseMode::flush, CloseMode::flush_then_reset, CloseMode::flush}) channel.close(mode);
  descriptor.capacity = SIZE_MAX;
  descriptor.reports_in_flight = false;
  run_for(1s);
  EXPECT_EQ(descriptor.written, "abc");
  EXPECT_TRUE(descriptor.is_closed && !descriptor.closed_normally);
}

TEST_F(ChannelClose, StallTimeoutCountsFromLastAcknowledgement) {
  channel.write("abcdef"sv);
  channel.close(CloseMode::flush, 2s);
  for (int count = 0; count < 5; ++count) {
    run_for(1500ms);
    descriptor.acknowledge(1);
  }
  EXPECT_TRUE(channel.is_open());
  run_for(2500ms);
  EXPECT_EQ(log, Log{"failed: the peer acknowledged no data for 2000 ms"});
  EXPECT_FALSE(descriptor.closed_normally);
}

TEST_F(ChannelClose, StallTimeoutIgnoresTimeWithoutOutstandingOutput) {
  channel.set_stall_timeout(2s);
  run_for(1min);
  channel.write("abc"sv);
  run_for(1500ms);
  EXPECT_TRUE(channel.is_open());
  run_for(1s);
  EXPECT_TRUE(descriptor.is_closed);
}

TEST_F(ChannelClose, HalfClosesAndRequiresEofWithoutAcknowledgements) {
  descriptor.hides_acknowledgements = true;
  channel.write("abc"sv);
  run_turns();
  EXPECT_EQ(channel.get_delivery(), Delivery::unknown);
  channel.close(CloseMode::flush);
  descriptor.acknowledge();
  run_for(1min);
  EXPECT_TRUE(descriptor.is_half_closed && channel.is_open());
  descriptor.has_input_eof = true;
  run_for(1s);
  EXPECT_EQ(log, Log{"closed"});
}

TEST_F(ChannelClose, ReportsResetAfterBothHalfClosesWhileReadsArePaused) {
  channel.add_first<Handler>().set_reading(false);
  channel.write("abc"sv);
  channel.shutdown_output();
  descriptor.incoming = "unread";
  descriptor.has_input_eof = true;
  run_for(1s);
  descriptor.inject_error(EPIPE);
  run_for(1s);
  EXPECT_EQ(log, Log{"output failed"});
}

TEST_F(ChannelClose, NotifiesEveryHandlerEvenIfOneThrows) {
  struct ThrowingHandler final : Handler {
    void on_inactive(const Error* /*error*/) override { throw Error("from on_inactive"); }
  };
  channel.add_last<ThrowingHandler>().set_reading(false);
  channel.add_last<EventRecorder>(log);
  descriptor.inject_error(ECONNRESET);
  run_turns();
  channel.close(CloseMode::reset);
  run_turns();
  EXPECT_EQ(log,
            (Log{"output failed", "output failed", "failed: aborted", "threw from on_inactive", "failed: aborted"}));
}

TEST_F(ChannelClose, UnexpectedExceptionClosesOneChannelAndIsReported) {
  FakeDescriptor& other = kernel.add_descriptor();
  open_recorded_channel(other).after_read = [] { throw std::bad_alloc(); };
  other.incoming = "x";
  run_turns(2);
  EXPECT_EQ(log, (Log{"read x", "threw std::bad_alloc", "failed: std::bad_alloc"}));
  EXPECT_EQ(loop->stats().exceptions.get(), 1);
  EXPECT_TRUE(channel.is_open());
}

using BufferLimit = LoopTest;

TEST_F(BufferLimit, ThrottlesReadsWhenExceeded) {
  constexpr std::size_t kMaxBufferedBytes = 1U << 20;
  constexpr std::size_t kChannelCount = 100;
  restart_loop({.max_buffered_bytes = kMaxBufferedBytes});
  const std::string data(300'000, 'x');
  std::vector<FakeDescriptor*> descriptors;
  while (descriptors.size() < kChannelCount) {
    FakeDescriptor& descriptor = *descriptors.emplace_back(&kernel.add_descriptor());
    descriptor.capacity = 0;
    descriptor.incoming = data;
    open_channel(*loop, descriptor).add_last<EchoHandler>();
    run_turns(20);
  }
  // Without the limit, each channel would queue at least kHighWaterMark bytes.
  EXPECT_LT(loop->stats().queued_bytes.get(),
            kMaxBufferedBytes + data.size() + kChannelCount * StreamChannel::kLowWaterMark);
  for (FakeDescriptor* descriptor : descriptors) descriptor->capacity = SIZE_MAX;
  run_turns(100);
  for (const FakeDescriptor* descriptor : descriptors) EXPECT_EQ(descriptor->written.size(), data.size());
}

using ChannelHandleTest = LoopTest;

TEST_F(ChannelHandleTest, IsNullByDefault) { EXPECT_EQ(ChannelHandle<>().get(), nullptr); }

TEST_F(ChannelHandleTest, IsNullFromCloseOnward) {
  Channel& channel = open_recorded_channel(kernel.add_descriptor()).channel();
  const ChannelHandle handle(channel);
  EXPECT_EQ(handle.get(), &channel);
  channel.close(CloseMode::reset);
  EXPECT_EQ(handle.get(), nullptr);
  EXPECT_EQ(log, Log{}) << "on_inactive() must not have fired yet";
  run_turns();
  EXPECT_EQ(handle.get(), nullptr);
}

TEST_F(ChannelHandleTest, StaysValidWhileOutputIsFlushed) {
  Channel& channel = open_channel(*loop, kernel.add_descriptor());
  const ChannelHandle handle(channel);
  channel.write("unacknowledged"sv);
  channel.close(CloseMode::flush);
  run_turns(2);
  EXPECT_EQ(handle.get(), &channel);
}

TEST_F(ChannelHandleTest, StaysNullWhenSlotIsReused) {
  Channel& old_channel = open_channel(*loop, kernel.add_descriptor());
  const ChannelHandle old_handle(old_channel);
  const SelectionKey old_key = old_channel.key();
  old_channel.close(CloseMode::reset);
  run_turns();
  Channel& new_channel = open_channel(*loop, kernel.add_descriptor());
  ASSERT_EQ(new_channel.key().slot, old_key.slot);
  EXPECT_EQ(old_handle.get(), nullptr);
  EXPECT_EQ(ChannelHandle(new_channel).get(), &new_channel);
}

#ifndef NDEBUG

class ChannelDeathTest : public LoopTest {
 protected:
  ChannelDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  Handler& handler = open_recorded_channel(kernel.add_descriptor());
};

TEST_F(ChannelDeathTest, ChannelMethodAssertsLoopThread) {
  EXPECT_DEATH(std::thread([this] { handler.channel().write("x"sv); }).join(), "in_event_loop");
}

TEST_F(ChannelDeathTest, HandlerMethodAssertsLoopThread) {
  EXPECT_DEATH(std::thread([this] { handler.set_reading(true); }).join(), "in_event_loop");
}

#endif

}  // namespace
}  // namespace reactor
