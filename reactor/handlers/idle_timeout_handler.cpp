#include "reactor/handlers/idle_timeout_handler.h"

#include <algorithm>
#include <utility>

namespace reactor {

using namespace std::chrono_literals;

void IdleTimeoutHandler::on_added() {
  last_activity_time_ = loop().now();
  is_sampling_ = true;
  schedule_check(get_sampling_interval());
}

void IdleTimeoutHandler::on_read(Payload payload) {
  last_activity_time_ = loop().now();
  Handler::on_read(std::move(payload));
}

void IdleTimeoutHandler::on_write(Payload payload) {
  if (!std::exchange(is_sampling_, true)) {
    last_activity_time_ = loop().now();
    schedule_check(get_sampling_interval());
  }
  write(std::move(payload));
}

void IdleTimeoutHandler::check_idle() {
  if (!channel().is_open()) return;
  const Instant now = loop().now();
  if (is_sampling_) {
    const ChannelStats stats = channel().get_stats();
    const std::uint64_t acknowledged_bytes = stats.get_acknowledged_bytes();
    if (std::exchange(acknowledged_bytes_, acknowledged_bytes) != acknowledged_bytes) last_activity_time_ = now;
    is_sampling_ = stats.queued_bytes + stats.unacknowledged_bytes.value_or(0) > 0;
  }
  if (channel().pipeline().is_throttled()) last_activity_time_ = now;
  const bool is_idle = now - last_activity_time_ >= timeout_;
  if (is_idle) last_activity_time_ = now;
  const Duration remaining_time = last_activity_time_ + timeout_ - now;
  schedule_check(is_sampling_ ? std::min(remaining_time, get_sampling_interval()) : remaining_time);
  if (is_idle) channel().run_guarded([this] { on_idle_(); });
}

void IdleTimeoutHandler::schedule_check(Duration delay) {
  constexpr Duration kMinCheckDelay = 100us;
  check_timer_ = loop().schedule(std::max(delay, kMinCheckDelay), [this] { check_idle(); });
}

Duration IdleTimeoutHandler::get_sampling_interval() const { return std::clamp<Duration>(timeout_ / 16, 5ms, 1s); }

}  // namespace reactor
