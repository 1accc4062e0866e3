#include "commands/bench/load_handler.h"

#include <string>

#include "commands/bench/report.h"
#include "tests/support/loop_test.h"
#include "tests/support/random.h"

namespace commands::bench {
namespace {

using namespace std::chrono_literals;
using namespace support;

constexpr std::size_t kMessageBytes = 64;

TEST(BenchPattern, MatchesOnlyAtItsOwnOffset) {
  const Pattern pattern(kMessageBytes);
  Random random(0);
  for (int count = 0; count < 200; ++count) {
    // About half of the slices cross the end of a period.
    const std::uint64_t offset =
        (1 + random.next_below(1'000'000)) * Pattern::kPeriodBytes - random.next_below(2 * kMessageBytes);
    SCOPED_TRACE(offset);
    std::string bytes(pattern.get_slice(offset, kMessageBytes).view());
    ASSERT_EQ(bytes.size(), kMessageBytes);
    EXPECT_TRUE(pattern.matches(offset, bytes));
    EXPECT_FALSE(pattern.matches(offset + 1, bytes));
    EXPECT_FALSE(pattern.matches(offset + 256 * 1024, bytes));
    bytes[random.next_below(bytes.size())] ^= 1;
    EXPECT_FALSE(pattern.matches(offset, bytes));
  }
}

// One LoadHandler on a fake descriptor. The test plays the server, and each read stands for one datagram.
class LoadHandlerTest : public LoopTest {
 protected:
  LoadHandlerTest() {
    config.message_bytes = kMessageBytes;
    kernel.on_select = [](reactor::Duration) {};
  }

  // The handler refers to the members of this class until the loop is destroyed.
  ~LoadHandlerTest() override { loop.reset(); }

  void start_load() {
    handler =
        &open_channel(*loop, server).add_last<LoadHandler>(config, pattern, results, 0UZ, make_log_task("closed"));
    handler->start(loop->now());
    run_turns();
  }

  void advance_time(reactor::Duration duration) {
    FakeClock::advance(duration);
    run_turns(2);
  }

  std::string get_sent_message(std::size_t index) const {
    return server.written.substr(index * kMessageBytes, kMessageBytes);
  }

  void send_reply(const std::string& bytes) {
    server.acknowledge();
    server.incoming += bytes;
    run_turns(2);
  }

  LoadConfig config;
  const Pattern pattern{kMessageBytes};
  LoadResults results;
  FakeDescriptor& server = kernel.add_descriptor();
  LoadHandler* handler = nullptr;
};

TEST_F(LoadHandlerTest, CompletesRoundTripOnLastEchoedByte) {
  start_load();
  send_reply(get_sent_message(0).substr(0, 10));
  EXPECT_EQ(server.written.size(), kMessageBytes);
  advance_time(3ms);
  send_reply(get_sent_message(0).substr(10));
  EXPECT_EQ(results.round_trip_count, 1);
  EXPECT_EQ(results.max_latency, 3ms);
  EXPECT_EQ(server.written.size(), 2 * kMessageBytes);
}

TEST_F(LoadHandlerTest, StopWaitsForOutstandingEcho) {
  start_load();
  handler->stop();
  advance_time(1s);
  EXPECT_EQ(log, Log{});
  send_reply(get_sent_message(0));
  EXPECT_EQ(log, Log{"closed"});
  EXPECT_TRUE(server.closed_normally);
  EXPECT_EQ(results.bytes_sent, kMessageBytes);
  EXPECT_EQ(results.bytes_received, kMessageBytes);
  EXPECT_EQ(results.elapsed, 1s);
  EXPECT_EQ(results.error_count, 0);
}

TEST_F(LoadHandlerTest, FailsOnMismatch) {
  start_load();
  std::string reply = get_sent_message(0);
  reply.back() ^= 1;
  send_reply(reply);
  EXPECT_EQ(results.first_error, "the server echoed wrong bytes: mismatch between offsets 0 and 64");
  EXPECT_EQ(results.error_count, 1);
  EXPECT_EQ(results.round_trip_count, 0);
  EXPECT_EQ(log, Log{"closed"});
}

TEST_F(LoadHandlerTest, FailsOnExcessBytes) {
  start_load();
  send_reply(get_sent_message(0) + "x");
  EXPECT_EQ(results.first_error, "the server echoed wrong bytes: received 65 bytes; expected at most 64");
}

TEST_F(LoadHandlerTest, FailsOnEof) {
  start_load();
  server.has_input_eof = true;
  run_turns();
  EXPECT_EQ(results.first_error, "the server closed the connection");
}

TEST_F(LoadHandlerTest, FailsAfterDrainTimeoutWithoutEcho) {
  start_load();
  server.acknowledge();
  handler->stop();
  advance_time(0s);
  advance_time(LoadHandler::kDrainTimeout - 1ms);
  EXPECT_EQ(results.error_count, 0);
  advance_time(LoadHandler::kDrainTimeout);
  EXPECT_EQ(results.first_error, "no echo received for 2 s; a discard server needs --mode sink");
}

TEST_F(LoadHandlerTest, SinkClosesOnlyAfterDelivery) {
  config.mode = Mode::sink;
  server.capacity = 1000;
  start_load();
  handler->stop();
  advance_time(1s);
  EXPECT_EQ(log, Log{});
  server.capacity = SIZE_MAX;
  for (int count = 0; count < 4; ++count, advance_time(250ms)) server.acknowledge();
  EXPECT_TRUE(server.closed_normally);
  EXPECT_EQ(server.acknowledged_bytes, results.bytes_sent);
  EXPECT_EQ(results.error_count, 0);
}

TEST_F(LoadHandlerTest, RateCountsUnstartedRoundTripsAsOverdue) {
  config.rate = 10;
  config.duration = 1s;
  start_load();
  send_reply(get_sent_message(0));
  EXPECT_EQ(results.bytes_sent, kMessageBytes);
  advance_time(100ms);
  EXPECT_EQ(results.bytes_sent, 2 * kMessageBytes);
  advance_time(900ms);
  handler->stop();
  EXPECT_EQ(results.overdue_count, 8);
  EXPECT_EQ(results.max_latency, 800ms);
}

TEST_F(LoadHandlerTest, CountsLostDatagramAndIgnoresItsLateEcho) {
  config.uses_datagrams = true;
  start_load();
  advance_time(LoadHandler::kLossTimeout);
  EXPECT_EQ(results.datagrams_lost, 0);
  advance_time(LoadHandler::kLossTimeout / 4);
  EXPECT_EQ(results.datagrams_lost, 1);
  EXPECT_EQ(results.datagrams_sent, 2);
  send_reply(get_sent_message(0));
  EXPECT_EQ(results.round_trip_count, 0);
  EXPECT_EQ(results.error_count, 0);
}

TEST_F(LoadHandlerTest, AcceptsReorderedAndDuplicateDatagrams) {
  config.uses_datagrams = true;
  config.mode = Mode::stream;
  start_load();
  for (const std::size_t index : {2UZ, 0UZ, 2UZ, 1UZ}) send_reply(get_sent_message(index));
  EXPECT_EQ(results.round_trip_count, 3);
  EXPECT_EQ(results.error_count, 0);
}

TEST_F(LoadHandlerTest, FailsOnTruncatedDatagram) {
  config.uses_datagrams = true;
  start_load();
  send_reply("abc");
  EXPECT_EQ(results.first_error, "the server echoed wrong bytes: received a datagram of 3 bytes; expected 64");
}

TEST_F(LoadHandlerTest, FailsOnCorruptedDatagram) {
  config.uses_datagrams = true;
  start_load();
  std::string reply = get_sent_message(0);
  reply.back() ^= 1;
  send_reply(reply);
  EXPECT_EQ(results.first_error, "the server echoed wrong bytes: received a datagram that was not sent");
}

class BenchReportTest : public testing::Test {
 protected:
  BenchReportTest() {
    config.message_bytes = 512;
    results.elapsed = 2s;
    results.bytes_sent = 2048;
  }

  LoadConfig config;
  LoadResults results;
};

TEST_F(BenchReportTest, TextShowsRatesPercentilesAndHistogram) {
  results.round_trip_count = 4;
  results.bytes_received = 2048;
  results.record_latency(15us, 3);
  results.record_latency(70us);
  EXPECT_EQ(format_text_report(config, results),
            "load         1 connection, 512 bytes per message, 2 s\n"
            "round trips  4, 2/s\n"
            "sent         2.0 KiB, 1.0 KiB/s\n"
            "received     2.0 KiB, 1.0 KiB/s\n"
            "latency      p50 15.1 us  p90 70 us  p99 70 us  p99.9 70 us  max 70 us\n"
            "\n"
            "  up to   20 us          3  75.00%  ############################################\n"
            "  up to   50 us          0   0.00%\n"
            "  up to  100 us          1  25.00%  ###############\n");
}

TEST_F(BenchReportTest, TextShowsLostOverdueAndFailedCounts) {
  config.uses_datagrams = true;
  results.datagrams_sent = 4;
  results.datagrams_lost = 3;
  results.overdue_count = 2;
  results.error_count = 1;
  EXPECT_TRUE(format_text_report(config, results)
                  .ends_with("lost         3 of 4 datagrams\n"
                             "overdue      2 round trips never started; their wait counts as latency\n"
                             "errors       1\n"));
}

TEST_F(BenchReportTest, JsonHasNullPercentilesWithoutSamples) {
  EXPECT_EQ(format_json_report(config, results),
            R"({"connections":1,"size":512,"seconds":2.0,"round_trips":0,"overdue":0,"bytes_sent":2048,)"
            R"("bytes_received":0,"datagrams_sent":0,"datagrams_lost":0,"errors":0,)"
            R"("latency_seconds":{"p50":null,"p90":null,"p99":null,"p999":null,"max":null}})"
            "\n");
  results.record_latency(250ms);
  EXPECT_TRUE(format_json_report(config, results).ends_with("\"p999\":0.25,\"max\":0.25}}\n"));
}

TEST_F(BenchReportTest, DatagramSinkReportsOfferedRate) {
  config.uses_datagrams = true;
  config.mode = Mode::sink;
  EXPECT_TRUE(format_text_report(config, results).contains("offered      2.0 KiB, 1.0 KiB/s\ndelivery     unknown"));
  EXPECT_TRUE(
      format_json_report(config, results).contains(R"("offered_bytes_per_second":1024.0,"delivery":"unknown")"));
}

}  // namespace
}  // namespace commands::bench
