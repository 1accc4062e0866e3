// The parse_config() of every command.
#include <gtest/gtest.h>

#include "commands/bench/bench.h"
#include "commands/chat/chat.h"
#include "commands/discard/discard.h"
#include "commands/netcat/netcat.h"
#include "commands/relay/relay.h"
#include "commands/serve_echo/serve_echo.h"
#include "commands/stats/stats.h"
#include "commands/wait/wait.h"
#include "tests/support/command_line.h"

namespace commands {
namespace {

using namespace std::chrono_literals;
using support::parse_config;
using HalfClose = TerminationPolicy::HalfClose;
using InputWait = TerminationPolicy::InputWait;

// Each case is a command line and a part of its error. An empty part means that the line is valid.
template <class Parser>
void expect_errors(std::initializer_list<std::pair<std::string_view, std::string_view>> cases) {
  for (const auto& [line, expected] : cases) {
    const std::string error = support::get_usage_error<Parser>(line);
    EXPECT_TRUE(expected.empty() ? error.empty() : error.contains(expected)) << line << ": " << error;
  }
}

constexpr auto parse_connect = parse_config<ConnectParser>;
constexpr auto parse_listen = parse_config<ListenParser>;
ConnectConfig parse_nc_connect(std::string_view line) {
  return std::get<ConnectConfig>(parse_config<NetcatParser>(line));
}
ListenConfig parse_nc_listen(std::string_view line) { return std::get<ListenConfig>(parse_config<NetcatParser>(line)); }

TEST(ConnectConfig, ChecksOptionCombinations) {
  expect_errors<ConnectParser>({{"-46 db 1", "-6/--ipv6 cannot be used with -4"},
                                {"-U -s db path", "-s/--source cannot be used with -U"},
                                {"-u --tls db 1", "--tls cannot be used with -u"},
                                {"-b db 1", "-b/--broadcast requires -u"},
                                {"-zC db 1", "-C/--crlf cannot be used with -z"},
                                {"-u --retry 1 db 1", "--retry cannot be used with -u"},
                                {"-uz --retry 1 db 1", ""},
                                {"--lines db 1", "--lines requires -u"},
                                {"-W1 db 1", "-W/--max-datagrams requires -u"},
                                {"-d --exec true db 1", "cannot be used with --exec"},
                                {"-X 5 db 1", "-X/--proxy-type requires -x"},
                                {"--insecure db 1", "--insecure requires --tls or --starttls"},
                                {"--insecure --tls-allow-eof --starttls smtp db 1", ""},
                                {"--tls --key k db 1", "--key requires --cert"},
                                {"--tls --ca c --insecure db 1", "--ca cannot be used with --insecure"},
                                {"--tls --pin abc db 1", "64 hex digits"},
                                {"--tls --alpn h2, db 1", "expected 1 to 255"},
                                {"db 1,2", "except with connect -z"},
                                {"-z db 1,2", ""}});
}

TEST(ConnectConfig, TimeoutReplacesHandshakeTimeout) {
  EXPECT_EQ(parse_connect("db 1").connector.handshake_timeout, 60s);
  const ConnectConfig config = parse_connect("-w 2m db 1");
  EXPECT_EQ(config.connector.timeout, 2min);
  EXPECT_EQ(config.connector.handshake_timeout, 0s);
  EXPECT_EQ(config.service.policy.idle_timeout, 2min);
}

TEST(ConnectConfig, DerivesHalfClose) {
  for (const auto& [line, half_close] : {std::pair{"db 1", HalfClose::after_input},
                                         {"-N db 1", HalfClose::always},
                                         {"--no-shutdown db 1", HalfClose::never},
                                         {"--starttls smtp db 1", HalfClose::never},
                                         {"--starttls smtp -N db 1", HalfClose::always},
                                         {"-u db 1", HalfClose::never}}) {
    EXPECT_EQ(parse_connect(line).service.policy.half_close, half_close) << line;
  }
}

TEST(ConnectConfig, DerivesDatagramDefaults) {
  EXPECT_EQ(parse_connect("-u db 1").service.policy.quit_after, 1s);
  EXPECT_EQ(parse_connect("-u -w0 db 1").service.policy.quit_after, 0s);
  EXPECT_EQ(parse_connect("-u -w3 -q2 db 1").service.policy.quit_after, 2s);
  EXPECT_EQ(parse_connect("-u db 1").service.datagram_size, 65507);
  EXPECT_EQ(parse_connect("-u6 db 1").service.datagram_size, 65527);
}

TEST(ListenConfig, ChecksOptionCombinations) {
  expect_errors<ListenParser>({{"--drain 1 0", "--drain requires -k"},
                               {"--lines 0", "--lines requires -u/--udp or -k"},
                               {"-k --lines -C 0", "-C/--crlf cannot be used with --lines"},
                               {"-u --lines -C 0", ""},
                               {"--exec true --progress 0", ""},
                               {"-k --exec true --progress 0", "--progress cannot be used with -k"},
                               {"-uk --exec true 0", "-k/--keep-open cannot be used with -u/--udp and --exec"},
                               {"-U --allow ::1 path", "--allow cannot be used with -U"},
                               {"--starttls smtp 0", "unknown option"}});
}

TEST(ListenConfig, ExecDefaultsToLoopback) {
  EXPECT_FALSE(parse_listen("7000").listener.endpoint_spec.endpoint.loopback_by_default);
  EXPECT_TRUE(parse_listen("--exec true 7000").listener.endpoint_spec.endpoint.loopback_by_default);
}

TEST(ListenConfig, AnnouncesOnlyIfVerboseOrPortIsZero) {
  for (const char* line : {"-v 7000", "0"}) EXPECT_FALSE(parse_listen(line).listener.quiet) << line;
  for (const char* line : {"7000", "-U path", "--quiet -v 0"}) EXPECT_TRUE(parse_listen(line).listener.quiet) << line;
}

TEST(ListenConfig, KeepOpenMakesServer) {
  const ListenConfig config = parse_listen("-k 7000");
  EXPECT_TRUE(config.runtime.is_server);
  EXPECT_TRUE(config.service.policy.keeps_output_open);
  EXPECT_EQ(config.service.policy.input_wait, InputWait::once_started);
  EXPECT_FALSE(parse_listen("7000").runtime.is_server);
}

TEST(NetcatConfig, ChecksOnlyOptionsThatHaveEffect) {
  expect_errors<NetcatParser>({{"-k db 1", "-k requires -l"},
                               {"-lz 1", "-z cannot be used with -l"},
                               {"-lU -p1 path", "-p cannot be used with -U"},
                               {"-u6b db 1", "-6 cannot be used with -u and -b"},
                               {"-6b db 1", ""},
                               {"-Un path", ""},
                               {"-q x db 1", "-q: invalid time"},
                               {"-z -q x -i x -W x db 1", ""},
                               {"-d -q x -i x db 1", ""},
                               {"-X4 db 1", ""},
                               {"-X4 -x proxy db 1", "-X: invalid value"}});
}

TEST(NetcatConfig, HalfClosesOnlyWithShutdownOrQuit) {
  for (const char* line : {"-N db 1", "-q0 db 1"}) {
    EXPECT_EQ(parse_nc_connect(line).service.policy.half_close, HalfClose::always) << line;
  }
  for (const char* line : {"db 1", "-q -1 db 1", "-dN db 1", "-uN db 1"}) {
    EXPECT_EQ(parse_nc_connect(line).service.policy.half_close, HalfClose::never) << line;
  }
}

TEST(NetcatConfig, TranslatesToConnect) {
  const ConnectConfig config = parse_nc_connect("-vC -w5 -W1 -s ::1 -p 9 -x proxy -X connect db 1");
  EXPECT_TRUE(config.connector.verbose && config.service.crlf && config.service.policy.is_idle_timeout_eof);
  EXPECT_EQ(config.connector.timeout, 5s);
  EXPECT_EQ(config.service.max_read_count, 1);
  EXPECT_EQ(config.connector.source_host, "::1");
  EXPECT_EQ(config.connector.source_port, 9);
  EXPECT_EQ(config.connector.proxy.server->port, 3128);
  EXPECT_EQ(parse_nc_connect("-z db 80 20 22-23").target.ports, (std::vector<std::uint16_t>{80, 20, 22, 23}));
}

TEST(NetcatConfig, TranslatesToListen) {
  for (const char* line : {"-l ::1 7000", "-l -s ::1 7000", "-lp7000 ::1", "-l -p 7000 -s ::1"}) {
    const ListenConfig config = parse_nc_listen(line);
    EXPECT_EQ(config.listener.endpoint_spec.endpoint.host, "::1") << line;
    EXPECT_EQ(config.listener.endpoint_spec.endpoint.port, 7000) << line;
    EXPECT_EQ(config.service.policy.input_wait, InputWait::until_eof_unless_idle) << line;
  }
}

TEST(ServerConfig, ChecksOptionCombinations) {
  expect_errors<DiscardParser>({{"-u --threads 2 0", "--threads is 2; expected 1"},
                                {"-u --threads 1 0", ""},
                                {"-u --idle-timeout 1 0", "--idle-timeout cannot be used with -u"},
                                {"-u --backlog 1 0", "--backlog cannot be used with -u"},
                                {"--busy-poll 2 0", "--busy-poll is 2 s; expected at most 1 s"},
                                {"--allow ::1,x 0", "invalid subnet 'x'"},
                                {"--tls-allow-eof 0", "--tls-allow-eof requires --tls"}});
}

TEST(ServerConfig, DerivesThreadsAndMetrics) {
  const DiscardConfig config = parse_config<DiscardParser>("--threads 2 --metrics 0 -n --allow ::1,::2 --allow ::3 0");
  EXPECT_EQ(config.server.thread_count, 2);
  EXPECT_EQ(config.server.listen.allow.size(), 3);
  EXPECT_EQ(config.runtime.loop.name, "boss");
  EXPECT_EQ(config.runtime.metrics->host, "127.0.0.1");
  EXPECT_TRUE(config.runtime.is_server && config.runtime.metrics->numeric_only && config.runtime.announces_metrics);
  EXPECT_FALSE(parse_config<DiscardParser>("--metrics 0 --quiet 0").runtime.announces_metrics);

  const ServeEchoConfig echo = parse_config<ServeEchoParser>("-u 0");
  EXPECT_EQ(echo.server.thread_count, 1);
  EXPECT_TRUE(echo.server.listen.replies_to_datagrams);
}

TEST(ChatConfig, SeparatesServerAndClientOptions) {
  expect_errors<chat::ChatParser>({{"-l --nick ada 0", "--nick cannot be used with -l"},
                                   {"-l --tls --insecure 0", "--insecure cannot be used with -l"},
                                   {"--history 5 db 1", "--history requires -l"},
                                   {"--metrics 0 db 1", "--metrics requires -l"},
                                   {"--nick a.b db 1", "--nick: invalid value 'a.b'"},
                                   {"-l --threads 2 0", "unknown option"}});
}

TEST(ChatConfig, AppliesSharedOptionsInBothModes) {
  const auto client = std::get<chat::ChatClientConfig>(parse_config<chat::ChatParser>("-v6 --tls --no-stats -w2 db 1"));
  EXPECT_TRUE(client.connector.transport.tls.is_enabled() && client.join.verbose && client.runtime.no_stats);
  EXPECT_EQ(client.join.room.family, reactor::Family::ipv6);
  EXPECT_EQ(client.connector.timeout, 2s);

  const auto server = std::get<chat::ChatServerConfig>(parse_config<chat::ChatParser>("-lv --tls --history 5 0"));
  EXPECT_TRUE(server.server.listen.transport.tls.is_enabled() && server.server.verbose);
  EXPECT_EQ(server.server.thread_count, 1);
  EXPECT_EQ(server.room_limits.history_count, 5);
}

TEST(StatsConfig, ChecksOptionsAndPid) {
  expect_errors<stats::StatsParser>({{"--json --prometheus", "--json cannot be used with --prometheus"},
                                     {"--count 2", "--count requires --watch"},
                                     {"--watch --interval 0", "expected at least 1 ms"},
                                     {"0", "not a process id"},
                                     {"1 2", "too many operands"}});
  EXPECT_EQ(parse_config<stats::StatsParser>("42").viewer.pid, 42);
}

TEST(WaitConfig, ChecksOptionsAndOperands) {
  expect_errors<WaitParser>({{"", "the target is missing"},
                             {"db:1 --", "the command is missing"},
                             {"db:1 echo hi", "a command goes after --"},
                             {"--send x db:1", "--send requires --expect or -u"},
                             {"--closed --tls db:1", "--tls cannot be used with --closed"},
                             {"-s ::1 ./socket", "cannot be used with the path"}});
}

TEST(WaitConfig, SplitsTargetsAndCommand) {
  const WaitConfig config = parse_config<WaitParser>("--expect a\\r\\n db 1,2 ::1 3 cache:4 ./socket -- echo -v --");
  std::vector<std::string> targets;
  for (const reactor::Endpoint& target : config.targets)
    targets.push_back(target.host + "|" + std::to_string(target.port));
  EXPECT_EQ(targets, (std::vector<std::string>{"db|1", "db|2", "::1|3", "cache|4", "./socket|0"}));
  EXPECT_EQ(config.command, (std::vector<std::string>{"echo", "-v", "--"}));
  EXPECT_EQ(config.probe.expect, "a\r\n");
  EXPECT_FALSE(config.verbose);
}

TEST(RelayConfig, ChecksOptionsAndAddresses) {
  expect_errors<RelayParser>({{"8080", "expected LISTEN TARGET"},
                              {"--tls --target-insecure 1 db:2", "--target-insecure requires --target-tls"},
                              {"--target-tls --tls-allow-eof 1 db:2", ""},
                              {"--allow ::1 ./socket db:2", "--allow cannot be used with the path"},
                              {"1 localhost:1", "own address"},
                              {"0.0.0.0:1 127.0.0.2:1", "own address"},
                              {"./socket ./socket", "own address"},
                              {"1 127.0.0.2:1", ""},
                              {"127.0.0.1:1 [::1]:1", ""},
                              {"-x proxy 1 localhost:1", ""}});
}

TEST(RelayConfig, KeepsTlsOfEachSideSeparate) {
  const RelayConfig config = parse_config<RelayParser>("-4 --target-tls --target-ca ca --tls-allow-eof 8080 db 80");
  EXPECT_FALSE(config.server.listen.transport.tls.is_enabled());
  EXPECT_TRUE(config.server.listen.endpoint_spec.endpoint.loopback_by_default);
  EXPECT_EQ(config.connector.transport.tls.settings.ca_file, "ca");
  EXPECT_TRUE(config.connector.transport.tls.settings.allow_eof);
  EXPECT_EQ(config.target.family, reactor::Family::ipv4);
}

TEST(RelayConfig, ReservesDescriptorsForDnsLookup) {
  EXPECT_EQ(parse_config<RelayParser>("1 db:2").server.listen.reserved_fd_count, 3);
  EXPECT_EQ(parse_config<RelayParser>("1 [::1]:2").server.listen.reserved_fd_count, 1);
  EXPECT_EQ(parse_config<RelayParser>("-x [::1]:3 1 db:2").server.listen.reserved_fd_count, 1);
}

TEST(BenchConfig, ChecksOptionCombinations) {
  expect_errors<bench::BenchParser>({{"--mode sink --rate 1 db 1", "--rate requires --mode roundtrip"},
                                     {"--duration 0 db 1", "expected a positive time"},
                                     {"-u --size 7 db 1", "--size is 7; expected 8 to 65507"},
                                     {"-p 1 db 1", "unknown option"}});
}

TEST(BenchConfig, DerivesMessageSizeFromMode) {
  for (const auto& [line, size] :
       {std::pair{"db 1", 64}, {"--mode stream db 1", 256 * 1024}, {"-u --mode sink db 1", 1200}}) {
    EXPECT_EQ(parse_config<bench::BenchParser>(line).load.message_bytes, size) << line;
  }
}

}  // namespace
}  // namespace commands
