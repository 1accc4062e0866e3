#pragma once

#include <cstdint>
#include <ctime>
#include <string>

#include "reactor/channel/channel_handle.h"

namespace commands::chat {

// Appends a room's public lines to a file, each with a UTC timestamp. A helper thread does the writing, so a slow disk
// does not block the loop. Lost lines are reported on stderr.
class Transcript : reactor::NonCopyable {
 public:
  // While this much is queued for the disk, further lines are dropped and counted.
  static constexpr std::size_t kMaxQueuedBytes = 32U << 20;

  // Throws if the file cannot be opened. `on_incomplete` is called when lines are lost.
  Transcript(reactor::EventLoop& loop, std::string path, reactor::Task on_incomplete);

  void record_line(std::string_view line);

  // A flood can outrun even a fast disk, so the room pauses its senders while this is true. A throttle lasts at most
  // 250 ms and does not recur until the queue has drained, so a slow disk cannot keep the room paused.
  bool is_throttling() const { return static_cast<bool>(throttle_timer_); }
  void set_throttle_end_listener(reactor::Task listener) { on_throttle_end_ = std::move(listener); }

 private:
  class FileHandler;

  void append_to_batch(std::string_view line);
  void flush_batch();
  void report_dropped_lines();
  void end_throttle();

  reactor::EventLoop& loop_;
  std::string path_;
  reactor::Task on_incomplete_;
  reactor::ChannelHandle<> file_;
  std::string batch_;
  // The formatted timestamp is cached for one second.
  std::time_t timestamp_seconds_ = 0;
  std::string timestamp_;
  std::uint64_t dropped_line_count_ = 0;
  // Cleared when the file becomes writable again.
  bool is_throttle_used_ = false;
  reactor::Timer throttle_timer_;
  reactor::Task on_throttle_end_;
};

}  // namespace commands::chat
