// Tests the client side: StatsClient and Dashboard.
#include "commands/stats/stats_client.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <algorithm>
#include <optional>
#include <string>

#include "commands/common/metrics/json.h"
#include "commands/stats/dashboard.h"
#include "tests/support/loop_test.h"
#include "tests/support/sockets.h"

namespace commands::stats {
namespace {

using metrics::Sample;

// The test acts as the server, on a loopback socket. The listener destroys the client.
class StatsClientTest : public testing::Test {
 protected:
  void SetUp() override {
    loop.attach_current_thread();
    const reactor::UniqueFd listener = support::open_bound_socket();
    reactor::check_syscall(listen(listener.get(), 1));
    client.emplace(loop, reactor::Endpoint{"127.0.0.1", reactor::get_local_address(listener).port()},
                   /*includes_connections=*/true, [this](const reactor::Result<Sample>& sample) {
                     result = sample;
                     client.reset();
                   });
    ASSERT_TRUE(support::run_until(loop, [&] { return support::wait_for_input(listener); }));
    server_socket = reactor::UniqueFd(reactor::check_syscall(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
    ASSERT_TRUE(support::run_until(loop, [this] { return support::wait_for_input(server_socket); }));
    const std::string expected_query = "connections\n";
    ASSERT_EQ(support::receive_text(server_socket, expected_query.size()), expected_query);
  }

  bool respond_and_wait(const std::string& response) {
    support::send_text(server_socket, response);
    server_socket = {};
    return support::run_until(loop, [this] { return result.has_value(); });
  }

  reactor::EventLoop loop;
  reactor::UniqueFd server_socket;
  std::optional<reactor::Result<Sample>> result;
  std::optional<StatsClient> client;
};

TEST_F(StatsClientTest, MergesConnectionBatchesIntoTheSample) {
  const std::string batch = metrics::encode_connections({{.loop_name = "main"}});
  ASSERT_TRUE(respond_and_wait(batch + batch + metrics::encode_sample({.pid = 7})));
  EXPECT_EQ(result->value().pid, 7);
  EXPECT_EQ(result->value().connections.value().size(), 2U);
}

TEST_F(StatsClientTest, FailsOnEofBeforeTheSample) {
  ASSERT_TRUE(respond_and_wait("[]\n"));
  ASSERT_FALSE(result->has_value());
  EXPECT_STREQ(result->error().what(), "EOF before the end of the stats response");
}

TEST_F(StatsClientTest, FailsOnInvalidResponse) {
  ASSERT_TRUE(respond_and_wait("hello\n"));
  ASSERT_FALSE(result->has_value());
  EXPECT_EQ(result->error().code(), EPROTO);
}

TEST_F(StatsClientTest, DestructorClosesTheConnectionWithoutCallingTheListener) {
  client.reset();
  ASSERT_TRUE(support::run_until(loop, [this] { return support::wait_for_input(server_socket); }));
  EXPECT_FALSE(result.has_value());
}

// A report on `loop_count` idle loops, with one warning.
metrics::Report make_report(int loop_count) {
  Sample sample{.pid = 7, .uptime_seconds = 1, .unresponsive_loops = {"loop-0"}};
  for (int index = 0; index < loop_count; ++index) sample.loops.push_back({"loop-" + std::to_string(index), "select"});
  return {{}, sample};
}

TEST(Dashboard, TruncateCountsCharactersAndKeepsEscapeSequences) {
  EXPECT_EQ(truncate_line("memo", 4), "memo");
  EXPECT_EQ(truncate_line("▁▂▃", 2), "▁▂");
  EXPECT_EQ(truncate_line("\x1b[31mabc\x1b[0md", 2), "\x1b[31mab\x1b[0m");
}

TEST(Dashboard, OnlyTheFirstFrameScrolls) {
  Dashboard dashboard;
  EXPECT_EQ(dashboard.render_frame({}, {"error"}, {}, 3), "\n\n\x1b[H! error\x1b[K\n\x1b[J");
  EXPECT_EQ(dashboard.render_frame({}, {"error"}, {}, 3), "\x1b[H! error\x1b[K\n\x1b[J");
}

TEST(Dashboard, RemovesLoopRowsBeforeWarnings) {
  const std::string frame = Dashboard().render_frame({make_report(20)}, {}, {}, 10);
  EXPECT_EQ(std::ranges::count(frame.substr(frame.find("\x1b[H")), '\n'), 9);
  EXPECT_TRUE(frame.contains("and 18 less busy loops"));
  EXPECT_TRUE(frame.contains("! loop-0 did not respond"));
}

TEST(Dashboard, ReportsTruncationIfNoLayoutFits) {
  EXPECT_TRUE(Dashboard().render_frame({make_report(2)}, {}, {}, 4).contains("Output truncated"));
}

TEST(Dashboard, DiscardsTheHistoryOfAnAbsentProcess) {
  Dashboard dashboard;
  const auto render_frame = [&] { return dashboard.render_frame({make_report(1)}, {}, {}, 24); };
  EXPECT_FALSE(render_frame().contains("▁▁"));
  EXPECT_TRUE(render_frame().contains("▁▁"));
  dashboard.render_frame({}, {}, {}, 24);
  EXPECT_FALSE(render_frame().contains("▁▁"));
}

}  // namespace
}  // namespace commands::stats
