// Tests Report and its output formats: warnings, the table, JSON, Prometheus text, and the reference in the docs.
#include "commands/common/metrics/report.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <random>
#include <sstream>
#include <string>

#include "commands/common/metrics/json.h"
#include "commands/common/metrics/prometheus.h"
#include "commands/common/metrics/report_formatter.h"
#include "commands/common/metrics/warnings.h"

namespace commands::metrics {
namespace {

using namespace std::chrono_literals;

// Two samples of a boss and two workers, one idle second apart.
class ReportTest : public testing::Test {
 protected:
  ReportTest() {
    for (const char* name : {"boss", "worker-1", "worker-2"}) previous.loops.push_back({name, "select"});
    current = previous;
    current.pid = 7;
    current.command = "discard";
    current.uptime_seconds = 1;
    for (LoopSample& loop : current.loops) loop.values[MetricId::select_seconds] = 1;
  }

  void set_busy_share(std::size_t loop_index, double share) {
    current.loops[loop_index].values[MetricId::io_seconds] = share;
    current.loops[loop_index].values[MetricId::select_seconds] = 1 - share;
  }
  Report make_report() const { return {previous, current}; }

  Sample previous;
  Sample current;
};

using Warnings = ReportTest;
using ReportTable = ReportTest;
using StatsJson = ReportTest;
using Prometheus = ReportTest;

TEST_F(ReportTest, RatesAndPercentilesCoverOnlyTheInterval) {
  previous.loops[1].values[MetricId::bytes_in] = 1000;
  previous.loops[1].turn_durations.add(1s, 50);
  current.loops[1].values[MetricId::bytes_in] = 1300;
  current.loops[1].turn_durations = previous.loops[1].turn_durations;
  current.loops[1].turn_durations.add(1ms, 199);
  current.loops[2].turn_durations.add(8ms, 1);
  set_busy_share(1, 0.75);
  const Report report = make_report();
  EXPECT_EQ(report.current.loops[1].values[MetricId::busy_share], 0.75);
  EXPECT_EQ(report.total.values[MetricId::busy_share], 0.25);
  EXPECT_EQ(report.total.values[MetricId::bytes_in_per_second], 300);
  EXPECT_EQ(report.total.values[MetricId::turn_p99_seconds], 0.001);
  EXPECT_EQ(report.total.values[MetricId::turn_max_seconds], 0.008);
}

TEST_F(ReportTest, TotalStallTimeIsTheMaximum) {
  current.loops[1].values[MetricId::stalled_seconds] = 2;
  current.loops[2].values[MetricId::stalled_seconds] = 3;
  EXPECT_EQ(make_report().total.values[MetricId::stalled_seconds], 3);
}

TEST_F(ReportTest, NewLoopStartsFromZero) {
  previous.loops.pop_back();
  current.loops[2].values[MetricId::turns] = 5;
  EXPECT_EQ(make_report().current.loops[2].values[MetricId::turns_per_second], 5);
}

TEST_F(ReportTest, SortsConnectionsByQueueSizeThenAge) {
  current.connections = {{.peer_address = "new", .age_seconds = 1},
                         {.peer_address = "old", .age_seconds = 2},
                         {.peer_address = "queued", .queued_bytes = 1}};
  const Report report = make_report();
  Lines peers;
  for (const ConnectionSample& connection : *report.current.connections) peers.push_back(connection.peer_address);
  EXPECT_EQ(peers, (Lines{"queued", "old", "new"}));
}

TEST_F(Warnings, IgnoreIdleBossAndBriefBackPressure) {
  set_busy_share(1, 0.7);
  set_busy_share(2, 0.5);
  current.loops[1].values[MetricId::slow_readers] = 1;
  EXPECT_EQ(find_warnings(make_report()), Lines{});
}

TEST_F(Warnings, ReportSaturationAndUnevenLoad) {
  set_busy_share(2, 0.95);
  EXPECT_EQ(find_warnings(make_report()), (Lines{"worker-2 is saturated: busy 95% of the time.",
                                                 "Load is uneven: worker-2 is 95% busy and worker-1 is 0% busy."}));
}

TEST_F(Warnings, ReportStalledLoopInsteadOfSaturation) {
  set_busy_share(1, 1);
  current.loops[1].phase = "io";
  current.loops[1].values[MetricId::stalled_seconds] = 1.5;
  current.unresponsive_loops = {"worker-1"};
  EXPECT_EQ(find_warnings(make_report()),
            (Lines{"worker-1 is stalled: blocked in the io phase for 1.5 s.",
                   "worker-1 did not respond, so its connections are missing from the list."}));
}

TEST_F(Warnings, ReportCountersThatIncreasedInTheInterval) {
  for (LoopSample& loop : current.loops) loop.values[MetricId::selector_rebuilds] = 1;
  current.loops[0].values[MetricId::accept_failures] = 1;
  current.loops[1].values[MetricId::connections_open] = 2;
  current.loops[1].values[MetricId::stalls] = 1;
  current.loops[2].values[MetricId::stalls] = 2;
  current.loops[2].turn_durations.add(250ms, 2);
  EXPECT_EQ(find_warnings(make_report()),
            (Lines{"worker-1 and worker-2 stalled 3 times in this interval; the longest turn took 250 ms.",
                   "Accepts are failing: 1 failure in this interval, with 2 connections open. See the server's stderr "
                   "for the cause.",
                   "3 loops rebuilt a spinning selector."}));
  previous.loops = current.loops;
  EXPECT_EQ(find_warnings(make_report()), Lines{});
}

TEST_F(Warnings, ReportPersistentSlowReaders) {
  previous.loops[1].values[MetricId::slow_readers] = 2;
  current.loops[1].values[MetricId::slow_readers] = 3;
  current.loops[1].values[MetricId::queued_bytes] = 2048;
  EXPECT_EQ(find_warnings(make_report()),
            Lines{"worker-1 is waiting on 2 slow readers, with 2.0 KiB queued; see --connections."});
  current.connections.emplace();
  EXPECT_EQ(find_warnings(make_report()), Lines{"worker-1 is waiting on 2 slow readers, with 2.0 KiB queued."});
}

TEST_F(Warnings, ReportDroppedDatagrams) {
  previous.loops[0].values[MetricId::datagrams_dropped] = 5;
  current.loops[0].values[MetricId::datagrams_dropped] = 7;
  EXPECT_EQ(find_warnings(make_report()), Lines{"7 datagrams dropped since startup, 2 in this interval."});
  EXPECT_TRUE(format_json(make_report()).contains("\"datagrams_dropped\":7,"));
}

TEST(TableText, CompactNumbersChangeSuffixAtFourDigits) {
  EXPECT_EQ(format_compact(999, Unit::count), "999");
  EXPECT_EQ(format_compact(999.5, Unit::count), "1.0k");
  EXPECT_EQ(format_compact(9960, Unit::count), "10k");
  EXPECT_EQ(format_compact(1.5 * 1024 * 1024, Unit::bytes), "1.5M");
  EXPECT_EQ(format_compact(1, Unit::share), "100");
  EXPECT_EQ(format_compact(0, Unit::seconds), "-");
  EXPECT_EQ(format_compact(250e-6, Unit::seconds), "250us");
  EXPECT_EQ(format_compact(1200, Unit::seconds), "20m");
  EXPECT_EQ(format_compact(86400, Unit::seconds), "24h");
}

TEST(TableText, SecondsAreClampedToTheRangeOfDuration) { EXPECT_EQ(format_seconds(1e18), "104166d16h"); }

TEST(TableText, SparklineShowsTheLastValuesRightAligned) {
  EXPECT_EQ(format_sparkline({0, 4, 8}, 8, 5), "  ▁▅█");
  EXPECT_EQ(format_sparkline({8, 1, 100}, 8, 2), "▂█");
  EXPECT_EQ(format_sparkline({0, 0}, 0, 2), "▁▁");
}

TEST_F(ReportTable, HasTheDocumentedLayout) {
  current.listen_addresses = {"127.0.0.1:7000"};
  current.loops[1].values[MetricId::turns] = 35'000;
  current.loops[1].values[MetricId::history_bytes] = 512;
  EXPECT_EQ(
      format_report(make_report()),
      (Lines{"discard  pid 7  up 1 s  on 127.0.0.1:7000",
             "         ---- % of time -----    per sec -- turn --- ----- now -----   bytes/s",
             "loop     busy cpu sel  io tsk turns evts   p99   max pend conn queue   in  out",
             "boss        0   0 100   0   0     0    0     -     -    0    0     0    0    0",
             "worker-1    0   0 100   0   0   35k    0     -     -    0    0     0    0    0",
             "worker-2    0   0 100   0   0     0    0     -     -    0    0     0    0    0",
             "total       0   0 100   0   0   35k    0     -     -    0    0     0    0    0", "history: 512 B"}));
}

TEST_F(ReportTable, IndentsWrappedWarning) {
  current.unresponsive_loops = {"boss"};
  const Lines lines = format_report(make_report(), {.column_count = 60});
  EXPECT_EQ(Lines(lines.end() - 2, lines.end()),
            (Lines{"! boss did not respond, so its connections are missing from", "  the list."}));
}

TEST_F(ReportTable, RowLimitKeepsTheBusiestLoopsInOrder) {
  set_busy_share(0, 0.1);
  set_busy_share(2, 0.2);
  const Lines lines = format_report(make_report(), {.max_row_count = 2});
  ASSERT_EQ(lines.size(), 7U);
  EXPECT_TRUE(lines[3].starts_with("boss"));
  EXPECT_TRUE(lines[4].starts_with("worker-2"));
  EXPECT_EQ(lines[5], "and 1 less busy loop");
}

TEST_F(ReportTable, FitsTheTerminalWidthForRandomValues) {
  std::mt19937_64 random(1);
  for (int iteration = 0; iteration < 300; ++iteration) {
    for (const Metric& metric : get_metric_definitions()) {
      current.loops[1].values[metric.id] = static_cast<double>(random() >> (14 + random() % 50));
    }
    current.loops[1].values[MetricId::stalled_seconds] = static_cast<double>(random() % 1'000'000);
    const TableStyle style{.column_count = 80 + random() % 100};
    for (const std::string& line : format_report(make_report(), style)) {
      ASSERT_LT(line.size(), style.column_count) << line;
    }
  }
}

TEST_F(ReportTest, SparklineHistoryDropsTheOldestValue) {
  SparklineHistory history;
  for (std::size_t index = 0; index <= SparklineHistory::kMaxValueCount; ++index) {
    current.loops[0].values[MetricId::bytes_in] = static_cast<double>(index);
    history.add_report(make_report());
  }
  const auto& byte_rates = history.get_series(current.loops[0]).byte_rates;
  EXPECT_EQ(byte_rates.size(), SparklineHistory::kMaxValueCount);
  EXPECT_EQ(byte_rates.front(), 1);
}

TEST_F(StatsJson, RoundTripKeepsLargeCountsAndEscapesStrings) {
  current.command = "a\"\x1b";
  current.loops[1].values[MetricId::bytes_in] = 9'007'199'254'740'991;
  current.loops[1].turn_durations.add(3ms, 4);
  Sample decoded;
  ASSERT_TRUE(decode_response_line(encode_sample(current), decoded));
  EXPECT_EQ(decoded.loops[1].turn_durations.buckets(), current.loops[1].turn_durations.buckets());
  EXPECT_TRUE(format_prometheus({decoded}).contains(R"(command="a\"\\x1b",loop="worker-1"} 9007199254740991)"));
}

TEST_F(StatsJson, RoundTripKeepsEveryCounterAndGauge) {
  current.listen_addresses = {"[::1]:7000"};
  current.unresponsive_loops = {"boss"};
  for (const Metric& metric : get_metric_definitions()) {
    current.loops[2].values[metric.id] = 1 + std::to_underlying(metric.id);
  }
  Sample decoded;
  ASSERT_TRUE(decode_response_line(encode_sample(current), decoded));
  EXPECT_EQ(encode_sample(decoded), encode_sample(current));
  for (const Metric& metric : get_metric_definitions()) {
    const double expected = metric.kind == MetricKind::interval ? 0 : current.loops[2].values[metric.id];
    EXPECT_EQ(decoded.loops[2].values[metric.id], expected) << metric.key;
  }
}

TEST_F(StatsJson, ConnectionBatchesAccumulate) {
  const ConnectionSample tcp_connection{"boss", "127.0.0.1:1", 0.5, 1, 2, 3, 4, 0.25};
  const ConnectionSample unix_connection{.loop_name = "boss", .peer_address = "/socket"};
  Sample decoded;
  EXPECT_FALSE(decode_response_line(encode_connections({tcp_connection}), decoded));
  EXPECT_FALSE(decode_response_line(encode_connections({unix_connection}), decoded));
  EXPECT_EQ(encode_connections(decoded.connections.value()),
            R"([{"peer":"127.0.0.1:1","loop":"boss","age_seconds":0.5,"bytes_in":1,"bytes_out":2,"queued_bytes":3,)"
            R"("unacknowledged_bytes":4,"round_trip_seconds":0.25},)"
            R"({"peer":"/socket","loop":"boss","age_seconds":0.0,"bytes_in":0,"bytes_out":0,"queued_bytes":0,)"
            R"("unacknowledged_bytes":0,"round_trip_seconds":null}])"
            "\n");
}

TEST_F(StatsJson, DecoderClampsNumbersAndAcceptsMissingMetrics) {
  Sample decoded;
  ASSERT_TRUE(decode_response_line(R"({"pid":1,"command":"","uptime_seconds":-1,"listening":[],"silent_loops":[],)"
                                   R"("loops":[{"name":"a","phase":"io","turns":1e300,"turn_lengths":[]}]})",
                                   decoded));
  EXPECT_EQ(decoded.uptime_seconds, 0);
  EXPECT_EQ(decoded.loops.at(0).values[MetricId::turns], 1e18);
  EXPECT_EQ(decoded.loops.at(0).values[MetricId::events], 0);
}

TEST_F(StatsJson, InvalidLineThrowsShortPrintableError) {
  for (const std::string& line : Lines{"", "{}", "[1]", "null", "\xff", "\"\u009b" + std::string(1000, 'x')}) {
    try {
      decode_response_line(line, current);
      ADD_FAILURE() << "accepted: " << line;
    } catch (const reactor::Error& error) {
      const std::string message = error.what();
      EXPECT_TRUE(message.starts_with("invalid stats response: ")) << message;
      EXPECT_TRUE(std::ranges::all_of(message, [](char byte) { return byte >= ' ' && byte <= '~'; })) << message;
      EXPECT_LT(message.size(), 500U);
    }
  }
}

TEST_F(Prometheus, HistogramBucketsAreCumulative) {
  set_busy_share(0, 0.5);
  current.loops[0].turn_durations.add(10us, 1);
  current.loops[0].turn_durations.add(11us, 2);
  current.loops[0].turn_durations.add(2s, 4);
  const std::string text = format_prometheus({current});
  for (const char* expected_line :
       {R"(_bucket{pid="7",command="discard",loop="boss",le="1e-05"} 1)",
        R"(_bucket{pid="7",command="discard",loop="boss",le="0.0001"} 3)",
        R"(_bucket{pid="7",command="discard",loop="boss",le="1"} 3)",
        R"(_bucket{pid="7",command="discard",loop="boss",le="+Inf"} 7)",
        R"(_sum{pid="7",command="discard",loop="boss"} 0.5)", R"(_count{pid="7",command="discard",loop="boss"} 7)"}) {
    EXPECT_TRUE(text.contains(fmt::format("\nloopcat_turn_seconds{}\n", expected_line))) << expected_line;
  }
}

TEST_F(Prometheus, GroupsProcessesByMetricAndOmitsRates) {
  current.loops.resize(1);
  Sample other_process = current;
  other_process.pid = 8;
  other_process.command = "a\nb";
  const std::string text = format_prometheus({current, other_process});
  EXPECT_TRUE(text.contains(R"(
# TYPE loopcat_turns_total counter
loopcat_turns_total{pid="7",command="discard",loop="boss"} 0
loopcat_turns_total{pid="8",command="a\nb",loop="boss"} 0
# HELP )"));
  EXPECT_FALSE(text.contains("per_second"));
}

std::string format_metric_reference() {
  std::string text = "| JSON | Kind | Prometheus | Column | Meaning |\n|---|---|---|---|---|\n";
  for (const Metric& metric : get_metric_definitions()) {
    const bool is_interval = metric.kind == MetricKind::interval;
    const TableColumn& column = metric.column;
    const char* kind_name = metric.kind == MetricKind::counter ? "counter" : "gauge";
    text +=
        fmt::format("| `{}` | {} | {} | {} | {} |\n", metric.key, is_interval ? "interval" : kind_name,
                    is_interval ? "" : "`" + metric.get_prometheus_name() + "`",
                    column.group.empty() ? "" : fmt::format("{}: {}", column.group, column.narrow_header), metric.help);
  }
  return text;
}

TEST(MetricReference, DocsMatchTheDefinitions) {
  std::ostringstream docs;
  docs << std::ifstream(PROJECT_DIRECTORY "/docs/stats.md").rdbuf();
  const std::string table = format_metric_reference();
  EXPECT_TRUE(docs.str().contains("\n\n" + table + "\n")) << "Put this table in docs/stats.md:\n" << table;
}

}  // namespace
}  // namespace commands::metrics
