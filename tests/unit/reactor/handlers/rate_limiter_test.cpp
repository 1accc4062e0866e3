#include "reactor/handlers/rate_limiter.h"

#include <algorithm>

#include "reactor/handlers/idle_timeout_handler.h"
#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using namespace support;

// A channel with one bucket for each direction, at 1,000 bytes a second. Each bucket starts with 50 bytes.
class RateLimiterTest : public LoopTest {
 protected:
  RateLimiterTest() { descriptor.reports_in_flight = false; }

  // Calls `after_turn` after each turn.
  void run_for(Duration duration, const std::function<void()>& after_turn = [] {}) {
    bool has_elapsed = false;
    const Timer timer = loop->schedule(duration, [&] { has_elapsed = true; });
    while (!has_elapsed) {
      run_turns();
      after_turn();
    }
  }

  Channel& open_limited_channel(FakeDescriptor& peer) {
    Channel& opened = open_recorded_channel(peer).channel();
    opened.add_first<RateLimiter>(write_bucket, read_bucket);
    return opened;
  }

  std::string join_reads() const {
    std::string bytes;
    for (const std::string& entry : log) bytes += entry.starts_with("read ") ? entry.substr(5) : "";
    return bytes;
  }

  static std::string make_data(std::size_t size) {
    std::string bytes;
    for (int number = 0; bytes.size() < size; ++number) bytes += std::to_string(number) + ",";
    return bytes.substr(0, size);
  }

  const std::string data = make_data(1000);
  std::shared_ptr<TokenBucket> write_bucket = std::make_shared<TokenBucket>(*loop, 1000);
  std::shared_ptr<TokenBucket> read_bucket = std::make_shared<TokenBucket>(*loop, 1000);
  FakeDescriptor& descriptor = kernel.add_descriptor();
  Channel& channel = open_limited_channel(descriptor);
};

TEST_F(RateLimiterTest, PassesSmallWriteWithoutTimer) {
  channel.write("hello"sv);
  run_turns(2);
  EXPECT_EQ(descriptor.written, "hello");
  EXPECT_EQ(kernel.last_timeout, kForever);
  EXPECT_EQ(log, Log{});
}

TEST_F(RateLimiterTest, SplitsLargeWriteWithBackPressure) {
  channel.write(std::string_view(data));
  run_for(505ms);
  EXPECT_EQ(descriptor.written.size(), 550U);
  EXPECT_EQ(channel.get_stats().queued_bytes, 450U);
  EXPECT_FALSE(channel.is_writable() || channel.is_delivered());
  run_for(500ms);
  EXPECT_EQ(descriptor.written, data);
  EXPECT_EQ(log, (Log{"full", "writable"}));
  run_turns();
  EXPECT_EQ(kernel.last_timeout, kForever);
}

TEST_F(RateLimiterTest, IdleTimeDoesNotEnlargeBurst) {
  run_for(1min);
  channel.write(std::string_view(data));
  descriptor.incoming = data;
  run_for(1ms);
  EXPECT_EQ(descriptor.written.size(), 50U);
  EXPECT_EQ(descriptor.bytes_read, 50U);
}

TEST_F(RateLimiterTest, BucketIsAccurateAtAnyRate) {
  for (const std::uint64_t rate : {1ULL, 7ULL, 150ULL, 1'000'003ULL, 8'000'000'000ULL}) {
    TokenBucket bucket(*loop, rate);
    std::uint64_t total_bytes = 0;
    TokenBucket::Waiter waiter(bucket, [&](std::size_t granted_bytes) {
      EXPECT_LE(granted_bytes, std::max<std::uint64_t>(1, rate / 10));
      total_bytes += granted_bytes;
      bucket.consume(granted_bytes);
      waiter.wait();
    });
    waiter.wait();
    run_for(20s);
    const auto bytes_per_second = static_cast<double>(rate);
    EXPECT_NEAR(static_cast<double>(total_bytes), 20 * bytes_per_second, 1 + bytes_per_second / 20) << rate;
  }
}

TEST_F(RateLimiterTest, SixteenChannelsShareRateFairly) {
  write_bucket = std::make_shared<TokenBucket>(*loop, 100);
  read_bucket = std::make_shared<TokenBucket>(*loop, 100);
  std::vector<FakeDescriptor*> peers;
  for (int index = 0; index < 16; ++index) {
    peers.push_back(&kernel.add_descriptor());
    peers.back()->incoming = data;
    open_limited_channel(*peers.back()).write(std::string_view(data));
  }
  run_for(8s);
  for (const FakeDescriptor* peer : peers) {
    EXPECT_NEAR(static_cast<double>(peer->written.size()), 50, 1);
    EXPECT_NEAR(static_cast<double>(peer->bytes_read), 50, 5);
  }
}

TEST_F(RateLimiterTest, ClosedChannelLeavesRateToOthers) {
  FakeDescriptor& other = kernel.add_descriptor();
  open_limited_channel(other).write(std::string_view(data));
  channel.write(std::string_view(data));
  run_for(5ms);
  channel.close(CloseMode::reset);
  run_for(1s);
  EXPECT_EQ(other.written, data);
}

TEST_F(RateLimiterTest, HalfCloseAndDeliveryWaitForQueue) {
  channel.write(std::string_view(data));
  channel.shutdown_output();
  channel.request_delivery_event();
  run_for(900ms);
  EXPECT_FALSE(descriptor.is_half_closed);
  EXPECT_EQ(log, Log{"full"});
  run_for(100ms);
  EXPECT_EQ(descriptor.written, data);
  EXPECT_TRUE(descriptor.is_half_closed);
  EXPECT_EQ(log, (Log{"full", "writable", "delivered"}));
}

TEST_F(RateLimiterTest, WriteAfterHalfCloseCountsAsDropped) {
  channel.write(std::string_view(data));
  channel.shutdown_output();
  channel.write("late"sv);
  run_for(1s);
  EXPECT_EQ(descriptor.written, data);
  EXPECT_EQ(channel.get_stats().dropped_bytes, 4U);
}

TEST_F(RateLimiterTest, CloseWaitsForQueueAndDiscardsInput) {
  channel.pipeline().tail()->set_reading(false);
  channel.write(std::string_view(data));
  channel.close(CloseMode::flush);
  EXPECT_FALSE(channel.can_send());
  descriptor.incoming = data;
  run_for(100ms);
  EXPECT_EQ(descriptor.incoming, "");
  run_for(1s);
  EXPECT_EQ(descriptor.written, data);
  EXPECT_TRUE(descriptor.closed_normally);
  EXPECT_EQ(log, (Log{"full", "writable", "closed"}));
}

TEST_F(RateLimiterTest, LaterCloseEscalatesMode) {
  channel.write(std::string_view(data));
  channel.shutdown_output();
  channel.close(CloseMode::flush);
  channel.close(CloseMode::flush_then_reset);
  run_for(1s);
  EXPECT_EQ(descriptor.written, data);
  EXPECT_TRUE(descriptor.is_closed);
  EXPECT_FALSE(descriptor.is_half_closed || descriptor.closed_normally);
}

TEST_F(RateLimiterTest, CloseWhenIdleWaitsForQueue) {
  channel.write(std::string_view(data));
  channel.close_when_idle();
  run_for(2s);
  EXPECT_EQ(descriptor.written, data);
  EXPECT_TRUE(descriptor.closed_normally);
}

TEST_F(RateLimiterTest, TimeoutsDetectPeerThatAcknowledgesNothing) {
  descriptor.reports_in_flight = true;
  channel.add_first<IdleTimeoutHandler>(200ms, make_log_task("idle"));
  channel.write(std::string_view(data));
  channel.close(CloseMode::flush, 300ms);
  run_for(500ms);
  EXPECT_EQ(log, (Log{"full", "idle", "failed: the peer acknowledged no data for 300 ms"}));
}

TEST_F(RateLimiterTest, TimeoutsDoNotCountTimeBetweenGrants) {
  write_bucket = std::make_shared<TokenBucket>(*loop, 1);
  read_bucket = std::make_shared<TokenBucket>(*loop, 1);
  FakeDescriptor& peer = kernel.add_descriptor();
  peer.incoming = "abcd";
  Channel& slow_channel = open_limited_channel(peer);
  slow_channel.add_first<IdleTimeoutHandler>(300ms, make_log_task("idle"));
  run_for(3100ms);
  slow_channel.write("1234"sv);
  slow_channel.close(CloseMode::flush, 300ms);
  run_for(4s, [&] { peer.acknowledge(); });
  EXPECT_EQ(log, (Log{"read a", "read b", "read c", "read d", "full", "writable", "closed"}));
}

TEST_F(RateLimiterTest, ResetDropsQueueAndIsNeverDelivery) {
  channel.pipeline().tail()->set_reading(false);
  channel.write(std::string_view(data));
  run_for(105ms);
  descriptor.inject_error(ECONNRESET);
  run_for(2s);
  EXPECT_EQ(channel.get_stats().dropped_bytes, data.size() - descriptor.written.size());
  EXPECT_FALSE(channel.is_delivered());
}

TEST_F(RateLimiterTest, ResetFailsDeferredClose) {
  channel.write(std::string_view(data));
  channel.close(CloseMode::flush);
  run_for(100ms);
  descriptor.inject_error(ECONNRESET);
  run_for(1ms);
  EXPECT_EQ(log, (Log{"full", "failed: Connection reset by peer"}));
}

TEST_F(RateLimiterTest, ReadsAllInputBeforeEof) {
  descriptor.incoming = data;
  descriptor.has_input_eof = true;
  run_for(505ms);
  EXPECT_EQ(descriptor.bytes_read, 550U);
  EXPECT_TRUE(channel.has_input());
  run_for(500ms);
  EXPECT_EQ(join_reads(), data);
  EXPECT_EQ(log.back(), "input closed");
}

TEST_F(RateLimiterTest, ReadsAllInputBeforeReset) {
  descriptor.incoming = data;
  descriptor.inject_error(ECONNRESET);
  run_for(1s);
  EXPECT_EQ(join_reads(), data);
  EXPECT_EQ(log.back(), "failed: Connection reset by peer");
}

// With a real clock, a few tokens accumulate during every read.
TEST_F(RateLimiterTest, ReaderDoesNotSpinOnTokensThatAccumulateDuringRead) {
  descriptor.before_syscall = [] { FakeClock::advance(1ms); };
  descriptor.incoming = data;
  run_for(2s);
  EXPECT_EQ(join_reads(), data);
  EXPECT_LT(descriptor.read_count, 200U);
}

}  // namespace
}  // namespace reactor
