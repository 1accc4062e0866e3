#include "reactor/channel/delivery_tracker.h"

#include <fmt/format.h>

#include <algorithm>

namespace reactor {

using namespace std::chrono_literals;

void DeliveryTracker::schedule_poll() {
  constexpr int kMaxPollCount = 36;
  if (timer_) return;
  poll_count_ = std::min(poll_count_ + 1, kMaxPollCount);
  timer_ = loop_.schedule(50us * (1 << poll_count_ / 3), [this] {
    timer_.cancel();
    on_poll_();
  });
}

void DeliveryTracker::restart_backoff() {
  poll_count_ = 0;
  timer_.cancel();
}

void DeliveryTracker::limit_stall_timeout(Duration timeout) { stall_timeout_ = std::min(stall_timeout_, timeout); }

std::optional<Error> DeliveryTracker::check_stall(std::uint64_t acknowledged_bytes, bool has_outstanding_output) {
  const Instant now = loop_.now();
  if (acknowledged_bytes_ != acknowledged_bytes) last_progress_time_ = now;
  acknowledged_bytes_ = has_outstanding_output ? std::optional(acknowledged_bytes) : std::nullopt;
  if (!has_outstanding_output || now - last_progress_time_ < stall_timeout_) return std::nullopt;
  return Error(fmt::format("the peer acknowledged no data for {} ms", stall_timeout_ / 1ms), ETIMEDOUT);
}

}  // namespace reactor
