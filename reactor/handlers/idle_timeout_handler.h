#pragma once

#include <cassert>
#include <cstdint>

#include "reactor/channel/channel.h"

namespace reactor {

// Calls `on_idle` whenever no byte has been transferred in either direction for `timeout`. Output counts when the peer
// acknowledges it, so a slow reader is not idle. Add it at the head of the pipeline.
class IdleTimeoutHandler final : public Handler {
 public:
  IdleTimeoutHandler(Duration timeout, Task on_idle) : timeout_(timeout), on_idle_(std::move(on_idle)) {}

  // Restarts the timeout, for an owner that was itself blocked.
  void restart() {
    assert(loop().in_event_loop());
    last_activity_time_ = loop().now();
  }

  ReadMode get_read_mode() const override { return ReadMode::discard; }
  void on_added() override;
  void on_read(Payload payload) override;
  void on_write(Payload payload) override;

 private:
  void check_idle();
  void schedule_check(Duration delay);
  Duration get_sampling_interval() const;

  Duration timeout_;
  Task on_idle_;
  Instant last_activity_time_;
  std::uint64_t acknowledged_bytes_ = 0;
  // No event reports an acknowledgement, so the channel's statistics are sampled while output is unacknowledged.
  bool is_sampling_ = false;
  Timer check_timer_;
};

}  // namespace reactor
