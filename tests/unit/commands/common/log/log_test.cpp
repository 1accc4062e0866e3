#include "commands/common/log/log.h"

#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <string>

namespace commands {
namespace {

using namespace std::chrono_literals;

// The log's state is process-wide, so each test logs from a child process.
void expect_stderr(void (*write_log)(), const std::string& expected_output) {
  const auto run_child = [write_log] {
    write_log();
    flush_log();
    std::_Exit(0);
  };
  EXPECT_EXIT(run_child(), testing::ExitedWithCode(0), testing::Matcher<const std::string&>(expected_output));
}

TEST(LogDeathTest, WritesEscapedLinesInOrder) {
  const auto write_log = [] {
    log_info("a\nb");
    log_warning("\x1b[2J");
    log_result({"c", "d"});
    flush_log("failed");
  };
  expect_stderr(write_log, "a\\x0ab\nloopcat: \\x1b[2J\nc\nd\nloopcat: failed\n");
}

TEST(LogDeathTest, LogLineErasesStatusLineOnce) {
  const auto write_log = [] {
    show_status("50%");
    log_info("a");
    log_info("b");
  };
  expect_stderr(write_log, "50%\r\r   \ra\nb\n");
}

TEST(LogDeathTest, RateLimitedLoggerLogsOncePerInterval) {
  const auto write_log = [] {
    RateLimitedLogger hourly_logger(1h);
    RateLimitedLogger unlimited_logger(0s);
    for (const char* line : {"a", "b"}) hourly_logger.log_warning(line);
    for (const char* line : {"c", "d"}) unlimited_logger.log_warning(line);
  };
  expect_stderr(write_log, "loopcat: a\nloopcat: c\nloopcat: d\n");
}

}  // namespace
}  // namespace commands
