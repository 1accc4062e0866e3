#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "reactor/base/clock.h"
#include "reactor/transport/file/async_writer.h"

// Thread-safe logging to stderr. Control characters in log lines are escaped.
namespace commands {

// Once this much is queued for stderr, further lines are dropped. Their count is logged when the queue has drained.
inline constexpr std::size_t kMaxQueuedLogBytes = 1U << 20;
inline constexpr reactor::Duration kLogFlushTimeout = std::chrono::seconds(2);

// These four functions never block.
void log_info(std::string_view line);
void log_info(const std::vector<std::string>& lines);
// Adds the prefix "loopcat: ".
void log_warning(std::string_view line);
// Draws a status line on the terminal. The next log line or status line overwrites it.
void show_status(std::string_view line);

// Logs lines that are a command's result and must not be dropped. Like write_stdout(), it blocks until they are
// written.
void log_result(const std::vector<std::string>& lines);
// Logs `final_error` unless it is empty, then waits up to kLogFlushTimeout for the queue to drain.
void flush_log(std::string_view final_error = {});

// For other output to stderr that must stay in order with the log.
std::shared_ptr<reactor::AsyncWriter> get_stderr_writer();

// Logs at most one warning per interval, for events that can occur thousands of times per second. Thread-safe.
class RateLimitedLogger {
 public:
  explicit RateLimitedLogger(reactor::Duration interval) : interval_(interval) {}
  void log_warning(std::string_view line);

 private:
  reactor::Duration interval_;
  std::atomic<reactor::Instant> next_log_time_{};
};

}  // namespace commands
