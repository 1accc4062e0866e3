// Tests the server side: the request parsers, SocketDirectory, ConnectionCollector and StatsService.
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <latch>
#include <optional>
#include <string>
#include <vector>

#include "commands/common/metrics/connection_collector.h"
#include "commands/common/metrics/requests.h"
#include "commands/common/metrics/socket_directory.h"
#include "commands/common/metrics/stats_service.h"
#include "tests/support/loop_test.h"
#include "tests/support/random.h"
#include "tests/support/sockets.h"

namespace commands::metrics {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

TEST(RequestParser, QueryIsOneShortLine) {
  EXPECT_EQ(parse_query("sample\n"), Query::sample);
  EXPECT_EQ(parse_query(" Connections\r\n"), Query::connections);
  EXPECT_EQ(parse_query("sample"), Query::incomplete);
  EXPECT_EQ(parse_query("samples\n"), Query::invalid);
  EXPECT_EQ(parse_query(std::string(kMaxQueryBytes, ' ') + "sample\n"), Query::invalid);
}

TEST(RequestParser, AcceptsOnlyGetMetrics) {
  EXPECT_EQ(parse_http_request("GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"), HttpRequest::metrics);
  EXPECT_EQ(parse_http_request("\nGET HTTP://a:1/metrics?b=/c HTTP/1.0\n\n"), HttpRequest::metrics);
  EXPECT_EQ(parse_http_request("GET /metrics HTTP/1.1\r\nHost: a\r\n"), HttpRequest::incomplete);
  EXPECT_EQ(parse_http_request("GET /metrics/ HTTP/1.1\r\n\r\n"), HttpRequest::not_found);
  EXPECT_EQ(parse_http_request("PUT /metrics HTTP/1.1\r\n\r\n"), HttpRequest::method_not_allowed);
  EXPECT_EQ(parse_http_request("hello\n"), HttpRequest::invalid);
  EXPECT_EQ(parse_http_request(std::string(kMaxHttpRequestBytes, '\n')), HttpRequest::too_large);
}

TEST(RequestParser, HttpResultIsIndependentOfFragmentation) {
  support::Random random(1);
  for (int iteration = 0; iteration < 2000; ++iteration) {
    std::string input;
    HttpRequest first_result = HttpRequest::incomplete;
    for (int fragment_count = 0; fragment_count < 8; ++fragment_count) {
      input += random.pick_one({"GET /metrics HTTP/1.1", "PUT / HTTP/1.0", "\r\n", "\n", "\r", " ", "a: b"});
      if (first_result == HttpRequest::incomplete) first_result = parse_http_request(input);
    }
    ASSERT_EQ(parse_http_request(input), first_result) << input;
  }
}

// `path` is in a new temporary directory, and does not exist yet.
class SocketDirectoryTest : public testing::Test {
 protected:
  // TMPDIR may be too long for a socket path.
  void SetUp() override {
    std::string name_template = "/tmp/loopcat-test-XXXXXX";
    ASSERT_NE(mkdtemp(name_template.data()), nullptr);
    parent_path = name_template;
    path = parent_path / "run";
  }
  void TearDown() override { fs::remove_all(parent_path); }

  reactor::UniqueFd listen_on(const std::string& name) const {
    reactor::UniqueFd fd(reactor::check_syscall(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)));
    const auto address = reactor::SocketAddress::from_path((path / name).string());
    reactor::check_syscall(bind(fd.get(), address.data(), address.size()));
    reactor::check_syscall(listen(fd.get(), 1));
    return fd;
  }

  static void expect_rejected(const std::string& directory_path, std::string_view expected_reason) {
    const SocketDirectory directory(directory_path);
    EXPECT_THROW(directory.list_live_pids(), reactor::Error);
    try {
      directory.create();
      ADD_FAILURE() << "accepted: " << directory_path;
    } catch (const reactor::Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).contains(expected_reason)) << error.what();
    }
  }

  fs::path parent_path;
  fs::path path;
};

TEST_F(SocketDirectoryTest, OnlyCreateMakesTheDirectory) {
  const SocketDirectory directory(path);
  EXPECT_TRUE(directory.list_live_pids().empty());
  EXPECT_FALSE(fs::exists(path));
  directory.create();
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
  EXPECT_NO_THROW(directory.create());
}

TEST_F(SocketDirectoryTest, CreateFailsWithoutParentDirectory) {
  EXPECT_THROW(SocketDirectory(path / "child").create(), reactor::Error);
}

TEST_F(SocketDirectoryTest, RejectsGroupOrOtherPermissions) {
  fs::create_directory(path);
  fs::permissions(path, fs::perms::owner_all | fs::perms::group_exec);
  expect_rejected(path, "has mode 0710; expected 0700");
  fs::permissions(path, fs::perms::owner_all | fs::perms::others_read);
  expect_rejected(path, "has mode 0704; expected 0700");
}

TEST_F(SocketDirectoryTest, RejectsSymbolicLinkWithOrWithoutTrailingSlash) {
  fs::create_directory_symlink(parent_path, path);
  expect_rejected(path, "is a symbolic link");
  expect_rejected(path.string() + "//", "is a symbolic link");
}

TEST_F(SocketDirectoryTest, RejectsRegularFile) {
  std::ofstream(path) << "text";
  expect_rejected(path, "is a file");
}

TEST_F(SocketDirectoryTest, RejectsAnotherOwner) {
  SocketDirectory(path).create();
  if (chown(path.c_str(), geteuid() + 1, getegid()) < 0) GTEST_SKIP() << "chown requires root";
  expect_rejected(path, "is owned by UID " + std::to_string(geteuid() + 1));
}

TEST_F(SocketDirectoryTest, RejectsPathThatIsTooLongForASocket) {
  std::string long_path = path;
  long_path.resize(94, 'x');
  EXPECT_NO_THROW(SocketDirectory(long_path).create());
  expect_rejected(long_path + "x", "has a path of 95 bytes; expected at most 94");
}

TEST_F(SocketDirectoryTest, LeadingAtSignIsNotTheAbstractNamespace) {
  EXPECT_EQ(SocketDirectory("@run").get_socket_endpoint(7).host, "./@run/7.sock");
}

TEST_F(SocketDirectoryTest, ListsLiveSocketsAndRemovesOnlyStaleOnes) {
  const SocketDirectory directory(path);
  directory.create();
  const reactor::UniqueFd live_sockets[] = {listen_on("10.sock"), listen_on("9.sock"), listen_on("011.sock")};
  listen_on("12.sock");
  listen_on("other.sock");
  std::ofstream(path / "13.sock") << "not a socket";
  fs::create_symlink("9.sock", path / "14.sock");

  EXPECT_EQ(directory.list_live_pids(), (std::vector{9, 10}));
  EXPECT_FALSE(fs::exists(path / "12.sock"));
  for (const char* name : {"9.sock", "other.sock", "13.sock", "14.sock"}) EXPECT_TRUE(fs::exists(path / name)) << name;
}

// The collector runs on `loop`, with a fake clock. `worker` runs on its own thread once it receives a task.
class ConnectionCollectorTest : public support::LoopTest {
 protected:
  // The collector skips a loop that reports no connections.
  ConnectionCollectorTest() { worker.stats().connections_open.add(); }

  void create_collector(const std::vector<reactor::EventLoop*>& loops) {
    collector.emplace(*loop, loops,
                      [this](const std::vector<ConnectionSample>& batch) { batch_sizes.push_back(batch.size()); });
  }

  void stop_worker() { worker.shutdown_gracefully(0s).wait(); }

  std::latch worker_unblocked{1};
  reactor::EventLoop worker{{.name = "worker"}};
  std::vector<std::size_t> batch_sizes;
  std::optional<ConnectionCollector> collector;
};

TEST_F(ConnectionCollectorTest, IsCompleteImmediatelyWithoutConnections) {
  create_collector({&*loop});
  EXPECT_TRUE(collector->is_complete());
  EXPECT_TRUE(collector->unresponsive_loops().empty());
}

TEST_F(ConnectionCollectorTest, CollectsOneBoundedBatchPerRound) {
  constexpr std::size_t kConnectionCount = ConnectionCollector::kSlotsPerRound + 10;
  for (std::size_t index = 0; index < kConnectionCount; ++index) support::open_channel(*loop, kernel.add_descriptor());
  create_collector({&*loop});
  for (std::size_t round = 0; round < 2; ++round) {
    ASSERT_FALSE(collector->is_complete());
    collector->start_next_round();
    collector->start_next_round();  // Ignored, because a round is in progress.
    ASSERT_EQ(batch_sizes.size(), round);
    run_turns();
    ASSERT_EQ(batch_sizes.size(), round + 1);
  }
  EXPECT_TRUE(collector->is_complete());
  EXPECT_LE(batch_sizes[0], ConnectionCollector::kSlotsPerRound);
  EXPECT_EQ(batch_sizes[0] + batch_sizes[1], kConnectionCount);
}

TEST_F(ConnectionCollectorTest, DestructorCancelsQueuedResponse) {
  support::open_channel(*loop, kernel.add_descriptor());
  create_collector({&*loop});
  collector->start_next_round();
  collector.reset();
  run_turns();
  EXPECT_TRUE(batch_sizes.empty());
}

TEST_F(ConnectionCollectorTest, DoesNotQueryStalledLoop) {
  worker.stats().enter_phase(reactor::Phase::io, reactor::steady_now() - ConnectionCollector::kLoopResponseTimeout);
  create_collector({&worker});
  EXPECT_TRUE(collector->is_complete());
  EXPECT_EQ(collector->unresponsive_loops(), std::vector<std::string>{"worker"});
}

TEST_F(ConnectionCollectorTest, TimesOutAndIgnoresLateResponse) {
  create_collector({&worker});
  worker.execute([this] { worker_unblocked.wait(); });
  collector->start_next_round();
  while (batch_sizes.empty()) run_turns();
  EXPECT_EQ(support::FakeClock::get_elapsed_time(), ConnectionCollector::kLoopResponseTimeout);
  EXPECT_TRUE(collector->is_complete());

  worker_unblocked.count_down();
  stop_worker();
  run_turns();
  EXPECT_EQ(batch_sizes.size(), 1U);
  EXPECT_EQ(collector->unresponsive_loops(), std::vector<std::string>{"worker"});
}

TEST_F(ConnectionCollectorTest, WorkerMayRespondAfterOwnerLoopIsDestroyed) {
  create_collector({&worker});
  worker.execute([this] { worker_unblocked.wait(); });
  collector->start_next_round();
  collector.reset();
  loop.reset();
  worker_unblocked.count_down();
  stop_worker();
  EXPECT_TRUE(batch_sizes.empty());
}

TEST_F(ConnectionCollectorTest, TerminatedLoopHasNoConnections) {
  create_collector({&worker});
  stop_worker();
  collector->start_next_round();
  run_turns();
  EXPECT_EQ(batch_sizes, std::vector<std::size_t>{0});
  EXPECT_TRUE(collector->unresponsive_loops().empty());
}

TEST(StatsService, ReportsAddressOnMainLoopAndServesMetricsWithoutIt) {
  reactor::EventLoop main_loop({.name = "main"});
  main_loop.attach_current_thread();
  StatsService service(main_loop, "discard", /*is_socket_enabled=*/false);
  reactor::AddressList addresses;
  service.open_sockets(reactor::Endpoint{"127.0.0.1", 0}, [&](const reactor::Result<reactor::AddressList>& result) {
    EXPECT_TRUE(main_loop.in_event_loop());
    addresses = result.value();
  });
  ASSERT_TRUE(support::run_until(main_loop, [&] { return !addresses.empty(); }));

  // The main loop does not run during this request.
  const reactor::UniqueFd client = support::connect_to(addresses.front());
  support::send_text(client, "GET /metrics HTTP/1.0\r\n\r\n");
  const std::string response = support::receive_text(client);
  EXPECT_TRUE(response.starts_with("HTTP/1.1 200 OK\r\n"));
  EXPECT_TRUE(response.contains(R"(command="discard",loop="main"})"));
}

}  // namespace
}  // namespace commands::metrics
