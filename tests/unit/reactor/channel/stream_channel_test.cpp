#include "reactor/channel/stream_channel.h"

#include "reactor/handlers/echo_handler.h"
#include "tests/support/loop_test.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using namespace support;

class StreamChannelTest : public LoopTest {
 protected:
  FakeDescriptor& descriptor = kernel.add_descriptor();
  Channel& channel = open_channel(*loop, descriptor);
};

// Records the size and the payload type of each read.
struct ReadRecorder final : Handler {
  ReadMode get_read_mode() const override { return read_mode; }
  void on_read(Payload payload) override {
    sizes.push_back(payload.size());
    last_payload_type = payload.as<DiscardedBytes>() ? "discarded" : payload.as<PipedBytes>() ? "pipe" : "slice";
    if (last_payload_type != "discarded") bytes += payload.view();
  }
  void on_read_complete() override { read_counts_at_complete.push_back(sizes.size()); }

  ReadMode read_mode = ReadMode::copy;
  std::vector<std::size_t> sizes;
  // The number of reads so far, at each on_read_complete().
  std::vector<std::size_t> read_counts_at_complete;
  std::string last_payload_type;
  std::string bytes;
};

using StreamChannelRead = StreamChannelTest;

TEST_F(StreamChannelRead, SizeGrowsWithBulkDataAndShrinksWithSmallMessages) {
  const ReadRecorder& recorder = channel.add_last<ReadRecorder>();
  const auto measure_first_bulk_read = [&] {
    const std::size_t index = recorder.sizes.size();
    descriptor.incoming.assign(900'000, 'x');
    run_turns();
    return recorder.sizes.at(index);
  };
  const std::size_t initial_size = measure_first_bulk_read();
  EXPECT_GE(measure_first_bulk_read(), 16 * initial_size);
  for (int count = 0; count < 50; ++count) {
    descriptor.incoming = "x";
    run_turns();
  }
  EXPECT_LE(measure_first_bulk_read(), initial_size);
}

TEST_F(StreamChannelRead, IsBoundedPerTurnAndEndsWithOneReadComplete) {
  const ReadRecorder& recorder = channel.add_last<ReadRecorder>();
  descriptor.incoming.assign(8 * StreamChannel::kMaxBytesPerTurn, 'x');
  run_turns();
  EXPECT_GT(recorder.sizes.size(), 1);
  EXPECT_LE(recorder.sizes.size(), StreamChannel::kMaxReadsPerTurn);
  EXPECT_LT(descriptor.bytes_read, 2 * StreamChannel::kMaxBytesPerTurn);
  EXPECT_EQ(recorder.read_counts_at_complete, std::vector{recorder.sizes.size()});
}

TEST_F(StreamChannelRead, UsesOneSyscallForSmallMessage) {
  descriptor.incoming = "x";
  run_turns();
  EXPECT_EQ(descriptor.read_count, 1);
}

TEST_F(StreamChannelRead, UsesCheapestPayloadTypeForReadMode) {
  descriptor.can_splice = true;
  ReadRecorder& recorder = channel.add_last<ReadRecorder>();
  const auto get_payload_type = [&](ReadMode read_mode) {
    recorder.read_mode = read_mode;
    descriptor.incoming.assign(500'000, 'x');
    while (!descriptor.incoming.empty()) run_turns();
    return recorder.last_payload_type;
  };
  EXPECT_EQ(get_payload_type(ReadMode::copy), "slice");
  EXPECT_EQ(get_payload_type(ReadMode::splice), "pipe");
  EXPECT_EQ(get_payload_type(ReadMode::discard), "discarded");
  descriptor.can_splice = false;
  EXPECT_EQ(get_payload_type(ReadMode::splice), "slice");
  EXPECT_EQ(recorder.bytes, std::string(1'500'000, 'x'));
}

TEST_F(StreamChannelRead, PausesWhileAnyHandlerHasPaused) {
  Handler& first = channel.add_last<Handler>();
  Handler& second = channel.add_last<EventRecorder>(log);
  first.set_reading(false);
  second.set_reading(false);
  second.set_reading(true);
  descriptor.incoming = "pending";
  run_turns();
  EXPECT_EQ(log, Log{});
  first.remove();
  run_turns();
  EXPECT_EQ(log, Log{"read pending"});
}

TEST_F(StreamChannelRead, ResetWhilePausedNeitherSpinsNorLosesData) {
  Handler& recorder = channel.add_last<EventRecorder>(log);
  recorder.set_reading(false);
  descriptor.incoming = "pending";
  descriptor.inject_error(ECONNRESET);
  run_turns(5);
  EXPECT_EQ(loop->stats().events.get(), 1);
  EXPECT_EQ(log, Log{"output failed"});
  recorder.set_reading(true);
  run_turns(2);
  EXPECT_EQ(log, (Log{"output failed", "read pending", "failed: Connection reset by peer"}));
}

// Appends its name to every inbound and outbound payload.
struct SuffixHandler final : Handler {
  explicit SuffixHandler(std::string text) : name(std::move(text)) {}
  void on_read(Payload payload) override { Handler::on_read(Slice::copy_of(std::string(payload.view()) + name)); }
  void on_write(Payload payload) override { write(Slice::copy_of(std::string(payload.view()) + name)); }
  std::string name;
};

using PipelineTest = StreamChannelTest;

TEST_F(PipelineTest, RunsEventsFromHeadAndOperationsFromTail) {
  channel.add_last<SuffixHandler>("B");
  channel.add_first<SuffixHandler>("A");
  channel.add_last<EventRecorder>(log);
  descriptor.incoming = "in:";
  channel.write("out:"sv);
  run_turns();
  EXPECT_EQ(log, Log{"read in:AB"});
  EXPECT_EQ(descriptor.written, "out:BA");
}

TEST_F(PipelineTest, CanBeModifiedInCallback) {
  SuffixHandler& old_handler = channel.add_last<SuffixHandler>("-old");
  EventRecorder& recorder = channel.add_last<EventRecorder>(log);
  recorder.after_read = [&] {
    old_handler.remove();
    channel.add_first<SuffixHandler>("-new");
    recorder.write("reply"sv);
  };
  descriptor.incoming = "1";
  run_turns();
  recorder.after_read = nullptr;
  descriptor.incoming = "2";
  run_turns();
  EXPECT_EQ(log, (Log{"read 1-old", "read 2-new"}));
  EXPECT_EQ(descriptor.written, "reply-new");
}

using StreamChannelWrite = StreamChannelTest;

TEST_F(StreamChannelWrite, UsesOneSyscallPerTurn) {
  for (int count = 0; count < 100; ++count) channel.write("line\n"sv);
  EXPECT_EQ(descriptor.write_count, 0);
  run_turns();
  EXPECT_EQ(descriptor.write_count, 1);
  EXPECT_EQ(descriptor.written.size(), 500);
}

TEST_F(StreamChannelWrite, WritabilityFollowsWaterMarks) {
  channel.add_last<EventRecorder>(log);
  const auto add_capacity = [&](std::size_t count) {
    descriptor.capacity += count;
    run_turns();
  };
  descriptor.capacity = 0;
  channel.write(Slice::copy_of(std::string(StreamChannel::kHighWaterMark - 1, 'x')));
  EXPECT_EQ(log, Log{});
  channel.write("x"sv);
  add_capacity(StreamChannel::kHighWaterMark - StreamChannel::kLowWaterMark - 1);
  EXPECT_EQ(log, Log{"full"});
  add_capacity(1);
  EXPECT_EQ(log, (Log{"full", "writable"}));
}

TEST_F(StreamChannelWrite, BackPressurePausesEcho) {
  channel.add_last<EchoHandler>();
  descriptor.capacity = 0;
  descriptor.incoming.assign(4'000'000, 'x');
  run_turns(20);
  EXPECT_LT(descriptor.bytes_read, 1'000'000);
  descriptor.capacity = SIZE_MAX;
  run_turns(20);
  EXPECT_EQ(descriptor.written.size(), 4'000'000);
}

using StreamChannelClose = StreamChannelTest;

TEST_F(StreamChannelClose, HalfClosesAfterLastByte) {
  descriptor.capacity = 2;
  channel.write("abc"sv);
  channel.shutdown_output();
  run_turns(2);
  EXPECT_FALSE(descriptor.is_half_closed);
  descriptor.acknowledge();
  run_turns();
  EXPECT_EQ(descriptor.written, "abc");
  EXPECT_TRUE(descriptor.is_half_closed);
}

TEST_F(StreamChannelClose, WaitsForAcknowledgement) {
  const Future<> close_future = channel.close_future();
  channel.write("abc"sv);
  channel.close(CloseMode::flush);
  run_turns(10);
  EXPECT_FALSE(close_future.is_done());
  descriptor.acknowledge();
  run_turns(2);
  EXPECT_NO_THROW(close_future.wait());
  EXPECT_TRUE(descriptor.closed_normally && descriptor.is_closed);
}

TEST_F(StreamChannelClose, FailsOnResetBeforeAcknowledgement) {
  const Future<> close_future = channel.close_future();
  channel.write("abc"sv);
  channel.close(CloseMode::flush);
  run_turns();
  descriptor.inject_error(ECONNRESET);
  run_turns(2);
  EXPECT_THROW(close_future.wait(), Error);
  EXPECT_FALSE(descriptor.closed_normally);
}

TEST_F(StreamChannelClose, ResetIsNotEofAfterSendConsumedError) {
  channel.add_last<EventRecorder>(log);
  descriptor.inject_error(ECONNRESET);
  channel.write(Slice::copy_of(std::string(StreamChannel::kLowWaterMark, 'x')));
  run_turns(2);
  EXPECT_EQ(log, (Log{"output failed", "failed: Connection reset by peer"}));
}

TEST_F(StreamChannelClose, IgnoresLaterOperations) {
  channel.add_last<EventRecorder>(log);
  channel.close(CloseMode::reset);
  channel.write("late"sv);
  channel.shutdown_output();
  channel.close(CloseMode::flush);
  channel.fail(Error("again"));
  run_turns(2);
  EXPECT_EQ(log, Log{"failed: aborted"});
  EXPECT_EQ(descriptor.written, "");
}

}  // namespace
}  // namespace reactor
