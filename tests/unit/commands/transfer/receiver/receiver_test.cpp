#include "commands/transfer/receiver/receiver.h"

#include <csignal>

#include "tests/unit/commands/transfer/transfer_test.h"

namespace commands::transfer {
namespace {

using namespace std::chrono_literals;

Chunk make_chunk(std::uint64_t offset, std::string_view data) {
  return {offset, data.size(), reactor::Slice::copy_of(data)};
}

End make_end(std::string_view stream) {
  Checksum checksum;
  checksum.append(stream);
  return {stream.size(), checksum.get_digest()};
}

class ReceiverTest : public TransferTest {
 protected:
  static constexpr std::size_t kWindowBytes = 100'000;

  ReceiverTest() {
    receiver.emplace(Receiver::Dependencies{*loop, sink, executor, make_observer(receiver)}, TransferSettings(), 0);
    connect(first, 1);
  }

  void connect(Connection& connection, std::uint64_t sender_id, std::uint64_t session_id = 0) {
    receiver->on_connected(connection);
    deliver(connection, Hello{sender_id, session_id, kWindowBytes});
  }

  void deliver(Connection& connection, Message message) {
    receiver->on_message(connection, std::move(message));
    run_for(1ms);
  }

  void disconnect(Connection& connection) { receiver->on_disconnected(connection, reactor::Error("reset")); }

  support::FakeSink sink{*loop, support::generate_no_delay, ""};
  std::optional<Receiver> receiver;
};

TEST_F(ReceiverTest, CommitsOverlappingChunksThatTheEndHasOvertaken) {
  deliver(first, make_end("abcdef"));
  deliver(first, make_chunk(3, "def"));
  EXPECT_FALSE(sink.is_flushed);
  deliver(first, make_chunk(0, "abcd"));
  EXPECT_TRUE(sink.is_committed);
  EXPECT_EQ(sink.data, "abcdef");
  EXPECT_EQ(describe_result(), "running");
  deliver(first, Close{});
  EXPECT_EQ(describe_result(), "0: ");
}

TEST_F(ReceiverTest, RepeatsTheConfirmationAndSucceedsWithoutItsAcknowledgement) {
  deliver(first, make_end(""));
  disconnect(first);
  run_for(59s);
  connect(second, 1, std::get<Welcome>(first.messages.front()).session_id);
  EXPECT_TRUE(std::holds_alternative<Committed>(second.messages.back()));
  disconnect(second);
  run_for(59s);
  EXPECT_EQ(describe_result(), "running");
  run_for(2s);
  EXPECT_EQ(describe_result(), "0: ");
}

TEST_F(ReceiverTest, DoesNotCommitAWrongChecksum) {
  deliver(first, make_chunk(0, "abc"));
  deliver(first, make_end("abd"));
  EXPECT_TRUE(describe_result().starts_with("3: invalid data from the sender: the checksum of 3 bytes is "));
  EXPECT_FALSE(sink.is_flushed);
}

TEST_F(ReceiverTest, RejectsAnOffsetThatOverflows) {
  deliver(first, make_chunk(UINT64_MAX, "ab"));
  EXPECT_TRUE(describe_result().ends_with("at offset 18446744073709551615; expected it to end at or before 100000"));
}

TEST_F(ReceiverTest, RejectsAnEndBeforeReceivedData) {
  deliver(first, make_chunk(5, "ab"));
  deliver(first, make_end(""));
  EXPECT_EQ(describe_result(), "3: invalid data from the sender: end has a size of 0; expected at least 7");
}

TEST_F(ReceiverTest, ResetsAConnectionThatFillsItsMemoryWithFragments) {
  std::uint64_t offset = 2;
  for (; !first.is_released && offset < kWindowBytes; offset += 2) receiver->on_message(first, make_chunk(offset, "x"));
  EXPECT_TRUE(first.is_released);
  connect(second, 1);
  deliver(second, make_chunk(0, "ab"));
  EXPECT_EQ(sink.data, "abx");
}

TEST_F(ReceiverTest, ReplacesOnlyASenderWithoutAConnection) {
  deliver(first, make_chunk(0, "old"));
  connect(second, 2);
  EXPECT_TRUE(std::holds_alternative<Refusal>(second.messages.back()));
  disconnect(first);
  support::FakeConnection replacement;
  connect(replacement, 2);
  deliver(replacement, make_chunk(0, "n"));
  EXPECT_EQ(sink.data, "n");
  disconnect(replacement);
  support::FakeConnection returning;
  connect(returning, 1, std::get<Welcome>(first.messages.front()).session_id);
  EXPECT_TRUE(std::holds_alternative<Refusal>(returning.messages.back()));
  EXPECT_EQ(describe_result(), "running");
}

TEST_F(ReceiverTest, AnAbortDuringTheFlushPreventsTheCommit) {
  sink.before_step = [this] {
    receiver->on_message(first, Abort{"why"});
    return true;
  };
  deliver(first, make_end(""));
  EXPECT_EQ(describe_result(), "3: the sender failed: why; 0 bytes were written");
  EXPECT_FALSE(sink.is_committed);
}

TEST_F(ReceiverTest, AnAbortDuringTheCommitIsTooLate) {
  sink.before_step = [this] {
    if (sink.is_flushed) receiver->on_message(first, Abort{"why"});
    return true;
  };
  deliver(first, make_end(""));
  EXPECT_EQ(describe_result(), "0: ");
  EXPECT_TRUE(sink.is_committed);
}

TEST_F(ReceiverTest, ASignalDuringTheCommitStillConfirmsIt) {
  bool is_closed = false;
  sink.before_step = [&] {
    if (sink.is_flushed) receiver->close(CommandResult::make_signal_exit(SIGTERM), [&] { is_closed = true; });
    return true;
  };
  deliver(first, make_end(""));
  EXPECT_TRUE(is_closed);
  EXPECT_TRUE(std::holds_alternative<Committed>(first.messages.back()));
}

TEST_F(ReceiverTest, BoundsItsConnections) {
  std::deque<support::FakeConnection> others(Receiver::kMaxConnectionCount);
  for (Connection& connection : others) connect(connection, 1);
  EXPECT_TRUE(first.is_released);
  EXPECT_EQ(receiver->get_status().stream_count, Receiver::kMaxConnectionCount);
}

}  // namespace
}  // namespace commands::transfer
