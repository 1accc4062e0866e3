#include "commands/transfer/sender/sender.h"

#include "tests/unit/commands/transfer/transfer_test.h"

namespace commands::transfer {
namespace {

using namespace std::chrono_literals;

class SenderTest : public TransferTest {
 protected:
  // The source is a pipe, which is read 4 bytes at a time.
  void start_sender(std::size_t stream_count = 1) {
    SenderSettings settings;
    settings.stream_count = stream_count;
    settings.compression = CompressionMode::never;
    sender.emplace(
        Sender::Dependencies{*loop, source, executor, std::bind_front(&SenderTest::record_attempt, this),
                             [](const reactor::Error& error) { return error.what(); }, make_observer(sender)},
        settings, 7);
  }

  std::shared_ptr<void> record_attempt(reactor::Callback<void(reactor::Result<>)> on_done) {
    attempt_times.push_back(support::FakeClock::get_elapsed_time());
    finish_last_attempt = std::move(on_done);
    return nullptr;
  }

  void welcome(Connection& connection) {
    std::exchange(finish_last_attempt, nullptr)({});
    sender->on_connected(connection);
    deliver(connection, Welcome{.session_id = 9, .window_bytes = 16});
    deliver(connection, Start{0});
  }

  void deliver(Connection& connection, Message message) {
    sender->on_message(connection, std::move(message));
    sender->on_read_complete(connection);
    run_for(1ms);
  }

  support::FakeSource source{*loop, support::generate_no_delay, "0123456789abcdefghijklmn", false};
  std::vector<reactor::Duration> attempt_times;
  reactor::Callback<void(reactor::Result<>)> finish_last_attempt;
  std::optional<Sender> sender;
};

TEST_F(SenderTest, ReadsNothingBeforeTheWelcomeAndNothingPastTheWindow) {
  start_sender();
  run_for(500ms);
  EXPECT_EQ(source.offset, 0U);
  welcome(first);
  EXPECT_EQ(first.get_chunk_data(), "0123456789abcdef");
  deliver(first, Ack{4, 4});
  EXPECT_EQ(first.get_chunk_data(), "0123456789abcdefghij");
}

TEST_F(SenderTest, ResendsOnlyWhatWasNotAcknowledged) {
  start_sender();
  welcome(first);
  deliver(first, Ack{0, 3});
  sender->on_disconnected(first, reactor::Error("reset"));
  EXPECT_EQ(attempt_times.back(), support::FakeClock::get_elapsed_time());
  welcome(second);
  EXPECT_EQ(second.get_chunk_data(), "cdef");
  EXPECT_EQ(std::get<Hello>(second.messages.front()).session_id, 9U);
  EXPECT_EQ(sender->get_status().reconnect_count, 1U);
}

TEST_F(SenderTest, ResendsMoreOverdueChunksOnceADuplicateHasArrivedFirst) {
  start_sender(2);
  welcome(first);
  welcome(second);
  EXPECT_EQ(second.get_chunk_data(), "");
  run_for(200ms);
  EXPECT_EQ(second.get_chunk_data(), "0123");
  deliver(second, Ack{0, 1});
  EXPECT_EQ(second.get_chunk_data(), "0123456789abcdef");
  EXPECT_EQ(first.get_chunk_data(), "0123456789abcdef");
}

TEST_F(SenderTest, StartsAnAttemptEachSecondWhileNoneIsAnswered) {
  start_sender();
  welcome(first);
  run_for(9900ms);
  EXPECT_FALSE(first.is_released);
  run_for(300ms);
  EXPECT_TRUE(first.is_released);
  run_for(59s);
  EXPECT_EQ(describe_result(), "running");
  for (std::size_t index = 2; index < attempt_times.size(); ++index)
    EXPECT_LE(attempt_times[index] - attempt_times[index - 1], 1s);
  EXPECT_GT(attempt_times.back(), 68s);
  run_for(1s);
  EXPECT_EQ(describe_result(),
            "3: no connection to the receiver for 60 s (--retry): no answer for 10 s; 0 bytes were confirmed");
}

TEST_F(SenderTest, FailsIfConnectionsPassOnlyTheHandshake) {
  start_sender();
  std::deque<support::FakeConnection> connections;
  while (!result && connections.size() < 10) {
    welcome(connections.emplace_back());
    run_for(10200ms);
  }
  EXPECT_EQ(connections.size(), 7U);
  EXPECT_TRUE(describe_result().starts_with("3: no data was delivered in 61")) << describe_result();
}

TEST_F(SenderTest, DoesNotCountReconnectsOfAnIdleSourceAsAStall) {
  source.queue.stop();
  start_sender();
  std::deque<support::FakeConnection> connections(10);
  for (Connection& connection : connections) {
    welcome(connection);
    run_for(10200ms);
  }
  EXPECT_EQ(describe_result(), "running");
}

TEST_F(SenderTest, SaysThatTheReceiverMayHaveCommitted) {
  source.data = "0123";
  start_sender();
  welcome(first);
  sender->on_disconnected(first, reactor::Error("reset"));
  run_for(61s);
  EXPECT_TRUE(describe_result().ends_with("the receiver may have committed it")) << describe_result();
}

TEST_F(SenderTest, RetriesARefusalButNotAWrongKey) {
  start_sender();
  std::exchange(finish_last_attempt, nullptr)(std::unexpected(reactor::Error::from_errno(ECONNREFUSED)));
  run_for(300ms);
  EXPECT_EQ(describe_result(), "running");
  std::exchange(finish_last_attempt, nullptr)(std::unexpected(reactor::Error("wrong key", reactor::kPskRejected)));
  EXPECT_EQ(describe_result(), "1: wrong key");
}

TEST_F(SenderTest, RejectsAnEarlyCommit) {
  start_sender();
  welcome(first);
  deliver(first, Committed{});
  EXPECT_EQ(describe_result(), "3: invalid data from the receiver: committed message before the end of the data");
  EXPECT_TRUE(std::holds_alternative<Abort>(first.messages.back()));
}

TEST_F(SenderTest, RejectsAnAckForUnsentData) {
  start_sender();
  welcome(first);
  deliver(first, Ack{17, 0});
  EXPECT_EQ(describe_result(), "3: invalid data from the receiver: ack has offset 17; expected at most 16");
}

}  // namespace
}  // namespace commands::transfer
