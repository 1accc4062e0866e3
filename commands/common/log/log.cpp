#include "commands/common/log/log.h"

#include <fmt/format.h>
#include <unistd.h>

#include "commands/common/text/format.h"
#include "reactor/process/signals.h"
#include "reactor/transport/file/output_file.h"

namespace commands {
namespace {

// The width of the status line on the terminal, or 0 if there is none.
std::atomic<std::size_t> status_line_width = 0;
std::atomic<std::size_t> dropped_line_count = 0;
std::atomic<bool> has_stderr_writer = false;

// Returns the text that erases the status line, and marks the line as erased.
std::string take_status_erase_sequence() {
  const std::size_t width = status_line_width.exchange(0);
  return width == 0 ? "" : fmt::format("\r{:{}}\r", "", width);
}

std::string format_lines(const std::vector<std::string>& lines) {
  std::string text = take_status_erase_sequence();
  for (const std::string& line : lines) text += escape_control_characters(line) + "\n";
  return text;
}

}  // namespace

std::shared_ptr<reactor::AsyncWriter> get_stderr_writer() {
  static const auto writer = std::make_shared<reactor::AsyncWriter>(STDERR_FILENO);
  has_stderr_writer = true;
  return writer;
}

void log_info(std::string_view line) { log_info(std::vector{std::string(line)}); }

void log_info(const std::vector<std::string>& lines) {
  if (lines.empty()) return;
  const auto writer = get_stderr_writer();
  // After one drop, every line is dropped until the count is logged, so the count marks the position of the gap.
  if (dropped_line_count == 0 && writer->try_write(format_lines(lines), kMaxQueuedLogBytes)) return;
  if (dropped_line_count.fetch_add(lines.size()) > 0) return;
  writer->call_when_flushed([&output = *writer] {
    output.write(
        fmt::format("loopcat: dropped {} log lines while stderr was blocked\n", dropped_line_count.exchange(0)));
  });
}

void log_warning(std::string_view line) { log_info("loopcat: " + std::string(line)); }

void show_status(std::string_view line) {
  const auto writer = get_stderr_writer();
  // A status line that waited in the queue would be stale when displayed.
  if (writer->get_queued_bytes() > 0) return;
  writer->write(take_status_erase_sequence() + std::string(line) + (line.empty() ? "" : "\r"));
  status_line_width = line.size();
}

void log_result(const std::vector<std::string>& lines) {
  // Wait for the queued lines first. Signals are unblocked periodically, so that they can still terminate the process.
  while (has_stderr_writer && !get_stderr_writer()->wait_until_flushed(std::chrono::milliseconds(250))) {
    const reactor::ScopedSignalUnblock unblocked_signals;
  }
  reactor::write_from_loop(STDERR_FILENO, format_lines(lines));
}

void flush_log(std::string_view final_error) {
  if (!final_error.empty()) get_stderr_writer()->write(format_lines({"loopcat: " + std::string(final_error)}));
  if (has_stderr_writer) get_stderr_writer()->wait_until_flushed(kLogFlushTimeout);
}

void RateLimitedLogger::log_warning(std::string_view line) {
  const reactor::Instant now = reactor::steady_now();
  reactor::Instant next_time = next_log_time_;
  // Among concurrent callers, only the one whose compare-and-swap succeeds logs.
  if (now >= next_time && next_log_time_.compare_exchange_strong(next_time, now + interval_)) {
    commands::log_warning(line);
  }
}

}  // namespace commands
