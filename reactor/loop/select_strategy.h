#pragma once

#include <span>

#include "reactor/base/clock.h"
#include "reactor/loop/busy_poll.h"
#include "reactor/loop/io_counters.h"
#include "reactor/loop/read_coalescing.h"
#include "reactor/loop/selector.h"
#include "reactor/stats/loop_stats.h"

namespace reactor {

// Decides how a loop with no pending tasks waits for events, from the traffic of its recent turns. It performs no I/O:
// the EventLoop carries out each decision and records the result.
class SelectStrategy {
 public:
  enum class Action {
    block,      // Block in the selector at once.
    busy_poll,  // Poll for up to `duration`, then block. See BusyPoll.
    coalesce,   // Sleep for `duration` while input accumulates, then block. See ReadCoalescing.
  };

  struct Decision {
    Action action = Action::block;
    Duration duration{};
  };

  // A `max_poll_duration` of zero disables busy polling.
  SelectStrategy(Duration max_poll_duration, bool is_coalescing_enabled)
      : busy_poll_(max_poll_duration), is_coalescing_enabled_(is_coalescing_enabled) {}

  // Call at most once per turn.
  Decision decide_action();

  // Call after a busy poll, unless its first select already returned events.
  void record_poll(bool found_events) { busy_poll_.record_poll(found_events); }
  // Call after the select phase of every turn.
  void record_wait(Duration wait_time, std::span<const ReadyKey> ready_keys) {
    busy_poll_.record_wait(wait_time, ready_keys);
  }
  // Call at the end of every turn.
  void record_turn(Instant now, const LoopStats& stats);

 private:
  BusyPoll busy_poll_;
  ReadCoalescing read_coalescing_;
  bool is_coalescing_enabled_;
  // The loop's totals at the end of the previous turn.
  IoCounters previous_totals_;
};

}  // namespace reactor
