#include "reactor/loop/busy_poll.h"

#include <algorithm>

namespace reactor {

Duration BusyPoll::decide_poll_duration() {
  const bool is_request_response = is_reply_expected_ && fast_turn_count_ >= kMinFastTurnCount;
  return is_request_response && backoff_.try_attempt() ? max_duration_ : Duration::zero();
}

void BusyPoll::record_wait(Duration wait_time, std::span<const ReadyKey> ready_keys) {
  // A blocking wait includes the wake-up latency that polling would have saved, hence twice the duration.
  bool is_fast_turn = wait_time < 2 * max_duration_ && ready_keys.size() <= recent_keys_.size();
  for (const ReadyKey& ready_key : ready_keys.first(std::min(ready_keys.size(), recent_keys_.size()))) {
    if (std::ranges::find(recent_keys_, ready_key.key) != recent_keys_.end()) continue;
    std::shift_right(recent_keys_.begin(), recent_keys_.end(), 1);
    recent_keys_.front() = ready_key.key;
    is_fast_turn = false;
  }
  fast_turn_count_ = is_fast_turn ? std::min(fast_turn_count_ + 1, kMinFastTurnCount) : 0;
}

void BusyPoll::record_turn(const IoCounters& turn_io) {
  is_reply_expected_ = turn_io.bytes_out > 0;
  if (std::max(turn_io.bytes_in, turn_io.bytes_out) > kMaxSmallTurnBytes || turn_io.pipelined_datagrams > 0) {
    fast_turn_count_ = 0;
  }
}

}  // namespace reactor
