#pragma once

#include <cstdint>
#include <optional>

#include "reactor/loop/event_loop.h"

namespace reactor {

// The kernel has no event for acknowledged data, so a channel that waits for delivery must poll. This class schedules
// the polls and detects a peer that has stopped acknowledging.
class DeliveryTracker : NonCopyable {
 public:
  DeliveryTracker(EventLoop& loop, Task on_poll) : loop_(loop), on_poll_(std::move(on_poll)) {}

  // Does nothing if a poll is scheduled. The delay doubles with every third poll, from 50 us to 200 ms.
  void schedule_poll();
  void restart_backoff();

  // Sets the stall timeout to `timeout`, unless it is already shorter.
  void limit_stall_timeout(Duration timeout);
  bool has_stall_timeout() const { return stall_timeout_ != kForever; }
  // Returns ETIMEDOUT once output has been outstanding for the stall timeout with no change in `acknowledged_bytes`.
  std::optional<Error> check_stall(std::uint64_t acknowledged_bytes, bool has_outstanding_output);

  void record_read() { last_read_time_ = loop_.now(); }
  // Returns the time since the last record_read(), or since construction.
  Duration get_read_idle_time() const { return loop_.now() - last_read_time_; }

 private:
  EventLoop& loop_;
  Task on_poll_;
  Timer timer_;
  int poll_count_ = 0;
  Duration stall_timeout_ = kForever;
  // The value at the last check_stall(). Null if no output was outstanding.
  std::optional<std::uint64_t> acknowledged_bytes_;
  Instant last_progress_time_;
  Instant last_read_time_ = loop_.now();
};

}  // namespace reactor
