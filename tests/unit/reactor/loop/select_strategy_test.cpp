#include "reactor/loop/select_strategy.h"

#include "reactor/handlers/echo_handler.h"
#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace support;

constexpr Duration kMaxPollDuration = 50us;
constexpr Duration kPollCost = 1us;
constexpr std::size_t kMessageCount = 1000;

// Peers that send in round-robin order, one message every `send_interval`.
struct PeerConfig {
  Duration send_interval = 10us;
  std::size_t message_bytes = 64;
  std::size_t peer_count = 1;
  // The peers need the loop's CPU core, so they make progress only while the loop blocks.
  bool share_cpu_core = false;
  // This many consecutive messages arrive before the next select, because the peer preempts the loop on its reply.
  std::size_t preempting_message_count = 0;
  bool expect_replies = true;
};

class BusyPollTest : public LoopTest {
 protected:
  BusyPollTest() { restart_loop({.busy_poll = kMaxPollDuration}); }

  // Returns the fraction of messages before which the loop polled.
  double measure_polled_fraction(const PeerConfig& peers) {
    while (descriptors_.size() < peers.peer_count) {
      Channel& channel = open_channel(*loop, *descriptors_.emplace_back(&kernel.add_descriptor()));
      if (peers.expect_replies) channel.add_last<EchoHandler>();
    }
    std::size_t polled_count = 0;
    for (std::size_t message = 0; message < kMessageCount; ++message) {
      const bool preempts = message % (peers.preempting_message_count + 1) != 0;
      if (exchange_message(*descriptors_[message % peers.peer_count], peers, preempts ? 0us : peers.send_interval))
        ++polled_count;
    }
    return static_cast<double>(polled_count) / kMessageCount;
  }

 private:
  bool exchange_message(FakeDescriptor& descriptor, const PeerConfig& peers, Duration remaining_delay) {
    if (remaining_delay == 0us) descriptor.incoming.assign(peers.message_bytes, 'x');
    bool has_polled = false;
    kernel.on_select = [&](Duration timeout) {
      if (remaining_delay <= 0us) return;
      has_polled |= timeout == 0us;
      const Duration elapsed = timeout == 0us ? kPollCost : std::min(timeout, remaining_delay);
      FakeClock::advance(elapsed);
      if (timeout > 0us || !peers.share_cpu_core) remaining_delay -= elapsed;
      if (remaining_delay <= 0us) descriptor.incoming.assign(peers.message_bytes, 'x');
    };
    while (remaining_delay > 0us || !descriptor.incoming.empty()) run_turns();
    descriptor.written.clear();
    kernel.on_select = [](Duration /*timeout*/) {};
    return has_polled;
  }

  std::vector<FakeDescriptor*> descriptors_;
};

TEST_F(BusyPollTest, PollsForFastSmallMessages) { EXPECT_GT(measure_polled_fraction({}), 0.9); }

TEST_F(BusyPollTest, IsDisabledByZeroDuration) {
  restart_loop({});
  EXPECT_EQ(measure_polled_fraction({}), 0);
}

TEST_F(BusyPollTest, SkipsInfrequentMessages) { EXPECT_EQ(measure_polled_fraction({.send_interval = 5ms}), 0); }
TEST_F(BusyPollTest, SkipsBulkData) { EXPECT_LT(measure_polled_fraction({.message_bytes = 256 * 1024}), 0.05); }
TEST_F(BusyPollTest, SkipsManyPeers) { EXPECT_LT(measure_polled_fraction({.peer_count = 100}), 0.05); }
TEST_F(BusyPollTest, SkipsOneWayStream) { EXPECT_LT(measure_polled_fraction({.expect_replies = false}), 0.05); }
TEST_F(BusyPollTest, BacksOffWhilePollsFindNothing) {
  EXPECT_LT(measure_polled_fraction({.share_cpu_core = true}), 0.1);
}

TEST_F(BusyPollTest, PendingEventsDoNotCountAsSuccess) {
  EXPECT_LT(measure_polled_fraction({.share_cpu_core = true, .preempting_message_count = 19}), 0.02);
}

TEST(BusyPoll, SkipsPipelinedDatagrams) {
  const auto get_poll_duration = [](std::uint64_t datagrams_per_turn) {
    BusyPoll busy_poll(kMaxPollDuration);
    const std::array ready_keys{ReadyKey{}};
    for (std::size_t turn = 0; turn < kMessageCount; ++turn) {
      busy_poll.record_wait(10us, ready_keys);
      busy_poll.record_turn({.bytes_in = 1000, .bytes_out = 1000, .pipelined_datagrams = datagrams_per_turn});
    }
    return busy_poll.decide_poll_duration();
  };
  EXPECT_EQ(get_poll_duration(0), kMaxPollDuration);
  EXPECT_EQ(get_poll_duration(1), 0us);
}

TEST_F(BusyPollTest, AdaptsToTrafficChanges) {
  EXPECT_GT(measure_polled_fraction({}), 0.9);
  EXPECT_LT(measure_polled_fraction({.send_interval = 5ms}), 0.05);
  EXPECT_GT(measure_polled_fraction({}), 0.8);
}

TEST_F(BusyPollTest, BlocksWhenPeerIsIdle) {
  measure_polled_fraction({});
  kernel.on_select = [](Duration /*timeout*/) { FakeClock::advance(kPollCost); };
  const Instant start_time = loop->now();
  run_turns();
  EXPECT_EQ(kernel.last_timeout, kForever);
  EXPECT_LT(loop->now() - start_time, 2 * kMaxPollDuration);
}

TEST_F(BusyPollTest, DoesNotDelayTimerScheduledDuringPoll) {
  measure_polled_fraction({});
  Timer timer;
  kernel.on_select = [&](Duration /*timeout*/) {
    FakeClock::advance(kPollCost);
    if (!timer) timer = loop->schedule(0s, make_log_task("timer"));
  };
  const Instant start_time = loop->now();
  run_turns();
  EXPECT_EQ(log, Log{"timer"});
  EXPECT_LT(loop->now() - start_time, kMaxPollDuration / 2);
}

constexpr std::size_t kSegmentBytes = 64 * 1024;
constexpr std::size_t kSegmentCount = 16384;

// A peer that sends one segment every `send_interval`.
struct BulkTransfer {
  Duration send_interval = 16us;
  // The peer sends a segment only after the previous one has been read.
  bool waits_for_read = false;
  // A second connection sends small messages during the transfer.
  bool has_interactive_peer = false;
};

struct DiscardHandler final : Handler {
  ReadMode get_read_mode() const override { return ReadMode::discard; }
};

class ReadCoalescingTest : public LoopTest {
 protected:
  explicit ReadCoalescingTest(LoopOptions options = {}) {
    restart_loop(std::move(options));
    open_channel(*loop, bulk_descriptor_).add_last<DiscardHandler>();
    open_channel(*loop, interactive_descriptor_);
  }

  // Returns the duration of the transfer divided by its minimum duration.
  double measure_slowdown(const BulkTransfer& transfer) {
    const Instant start_time = loop->now();
    Instant next_send_time = start_time;
    std::size_t sent_count = 0;
    kernel.on_select = [&](Duration /*timeout*/) {
      if (transfer.waits_for_read) next_send_time = loop->now() + transfer.send_interval;
      if (bulk_descriptor_.incoming.empty() && next_send_time > loop->now())
        FakeClock::advance(next_send_time - loop->now());
      for (; next_send_time <= loop->now(); next_send_time += transfer.send_interval, ++sent_count)
        bulk_descriptor_.incoming.append(kSegmentBytes, 'x');
      if (transfer.has_interactive_peer && sent_count % 100 == 0) interactive_descriptor_.incoming = "hello";
    };
    while (sent_count < kSegmentCount) run_turns();
    kernel.on_select = [](Duration /*timeout*/) {};
    return to_seconds(loop->now() - start_time) / to_seconds(transfer.send_interval * kSegmentCount);
  }

 private:
  FakeDescriptor& bulk_descriptor_ = kernel.add_descriptor();
  FakeDescriptor& interactive_descriptor_ = kernel.add_descriptor();
};

TEST_F(ReadCoalescingTest, HalvesSelectsWithoutSlowingBulkTransfer) {
  EXPECT_LT(measure_slowdown({}), 1.01);
  EXPECT_LT(kernel.select_count, kSegmentCount / 2);
}

TEST_F(ReadCoalescingTest, BacksOffForPeerThatWaits) {
  EXPECT_LT(measure_slowdown({.waits_for_read = true}), 1.15);
  EXPECT_GT(kernel.sleep_count, 0);
}

TEST_F(ReadCoalescingTest, SkipsSlowStream) {
  measure_slowdown({.send_interval = 500us});
  EXPECT_EQ(kernel.sleep_count, 0);
}

// Returns the delay after 100 ms of turns that each transfer `turn_io`.
Duration get_delay_after(const IoCounters& turn_io) {
  ReadCoalescing coalescing;
  Instant now;
  for (int turn = 0; turn < 5000; ++turn) coalescing.record_turn(now += 20us, turn_io);
  return coalescing.get_delay();
}

TEST(ReadCoalescing, BatchesOnlySmallPipelinedDatagrams) {
  EXPECT_GT(get_delay_after({.bytes_in = 2048, .pipelined_datagrams = 3}), 0us);
  EXPECT_EQ(get_delay_after({.bytes_in = 2048}), 0us);
  EXPECT_EQ(get_delay_after({.bytes_in = 32768, .latency_sensitive_reads = 4, .pipelined_datagrams = 3}), 0us);
}

TEST_F(ReadCoalescingTest, IsSuspendedByInteractivePeer) {
  measure_slowdown({.has_interactive_peer = true});
  EXPECT_EQ(kernel.sleep_count, 0);
}

TEST_F(ReadCoalescingTest, StopsWhenTransferEnds) {
  measure_slowdown({});
  run_turns();
  const std::size_t sleep_count = kernel.sleep_count;
  run_turns(10);
  EXPECT_EQ(kernel.sleep_count, sleep_count);
}

class ReadCoalescingDisabledTest : public ReadCoalescingTest {
 protected:
  ReadCoalescingDisabledTest() : ReadCoalescingTest({.read_coalescing = false}) {}
};

TEST_F(ReadCoalescingDisabledTest, NeverSleeps) {
  measure_slowdown({});
  EXPECT_EQ(kernel.sleep_count, 0);
}

}  // namespace
}  // namespace reactor
