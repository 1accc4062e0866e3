#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "reactor/loop/backoff.h"
#include "reactor/loop/io_counters.h"
#include "reactor/loop/selector.h"

namespace reactor {

// The SelectStrategy heuristic that polls the selector briefly before blocking.
//
// Polling helps request-response traffic with small messages and few peers, where blocking and waking up take most of a
// round trip. On any other traffic it only wastes CPU time.
class BusyPoll {
 public:
  explicit BusyPoll(Duration max_duration) : max_duration_(max_duration) {}

  // Returns how long to poll in this turn, or zero to block at once. A call may consume a backoff attempt.
  Duration decide_poll_duration();
  void record_poll(bool found_events) { backoff_.record_result(found_events); }
  void record_wait(Duration wait_time, std::span<const ReadyKey> ready_keys);
  void record_turn(const IoCounters& turn_io);

 private:
  // A turn that transfers more than this in either direction is bulk traffic.
  static constexpr std::uint64_t kMaxSmallTurnBytes = 32 * 1024;
  // Polling starts after this many consecutive fast turns: a short wait, recently active keys and a small transfer.
  static constexpr unsigned kMinFastTurnCount = 8;

  Duration max_duration_;
  // The last distinct keys that were ready, newest first.
  std::array<SelectionKey, 4> recent_keys_{};
  bool is_reply_expected_ = false;
  unsigned fast_turn_count_ = 0;
  // Polls find nothing when the peer needs the same CPU core as the loop.
  Backoff backoff_;
};

}  // namespace reactor
