#include "reactor/handlers/token_bucket.h"

#include <algorithm>
#include <cassert>

namespace reactor {

void TokenBucket::Waiter::wait() {
  if (position_) return;
  position_ = bucket_.waiters_.insert(bucket_.waiters_.end(), this);
  if (!bucket_.grant_timer_) bucket_.schedule_grant();
}

void TokenBucket::Waiter::cancel() {
  if (!position_) return;
  bucket_.waiters_.erase(*position_);
  position_.reset();
  if (!bucket_.has_waiters()) bucket_.grant_timer_.cancel();
}

TokenBucket::TokenBucket(EventLoop& loop, std::uint64_t bytes_per_second)
    : loop_(loop),
      bytes_per_second_(static_cast<double>(bytes_per_second)),
      grant_threshold_(std::max(1.0, bytes_per_second_ * to_seconds(kGrantInterval))),
      capacity_(grant_threshold_ + bytes_per_second_ * to_seconds(kMaxGrantDelay)),
      token_count_(capacity_),
      update_time_(loop.now()) {
  assert(bytes_per_second > 0);
}

double TokenBucket::get_token_count(Instant now) const {
  loop_.assert_in_event_loop();
  return std::min(capacity_, token_count_ + bytes_per_second_ * to_seconds(now - update_time_));
}

std::size_t TokenBucket::get_available_bytes() const {
  return static_cast<std::size_t>(std::max(0.0, get_token_count(loop_.now())));
}

void TokenBucket::consume(std::size_t byte_count) {
  const Instant now = loop_.now();
  token_count_ = get_token_count(now) - static_cast<double>(byte_count);
  update_time_ = now;
}

void TokenBucket::schedule_grant() {
  const double missing_token_count = std::max(0.0, grant_threshold_ - get_token_count(loop_.now()));
  const std::chrono::duration<double> delay(missing_token_count / bytes_per_second_);
  // The extra nanosecond covers a rounding error, which would otherwise schedule a zero delay again and again.
  grant_timer_ = loop_.schedule(std::chrono::ceil<Duration>(delay) + Duration(1), [this] { grant_tokens(); });
}

// A waiter that calls wait() again goes to the back, so those that get nothing in this round are first in the next.
void TokenBucket::grant_tokens() {
  // Tokens may have been consumed since the timer was scheduled.
  std::size_t remaining_bytes = get_token_count(loop_.now()) < grant_threshold_ ? 0 : get_available_bytes();
  std::size_t waiter_count = waiters_.size();
  const std::size_t share_bytes = std::max<std::size_t>(1, remaining_bytes / std::max<std::size_t>(1, waiter_count));
  for (; waiter_count > 0 && remaining_bytes >= share_bytes && has_waiters(); --waiter_count) {
    Waiter& waiter = *waiters_.front();
    waiter.cancel();
    remaining_bytes -= share_bytes;
    waiter.listener_(share_bytes);
  }
  if (has_waiters()) schedule_grant();
}

}  // namespace reactor
