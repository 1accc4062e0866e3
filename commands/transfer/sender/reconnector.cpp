#include "commands/transfer/sender/reconnector.h"

#include <algorithm>
#include <chrono>

namespace commands::transfer {
namespace {

using namespace std::chrono_literals;

constexpr reactor::Duration kMinRetryDelay = 10ms;
constexpr reactor::Duration kMaxRetryDelay = 250ms;
// While the transfer runs on other connections, a missing one is retried less often.
constexpr reactor::Duration kMaxExtraStreamRetryDelay = 10s;
// With the delay of one kTickInterval, this is still under a second.
constexpr reactor::Duration kOverdueTime = 800ms;

}  // namespace

void Reconnector::update(std::size_t connection_count, std::size_t target_count) {
  connection_count_ = connection_count;
  target_count_ = target_count;
  for (Attempt& attempt : attempts_) {
    if (connection_count > 0 || attempt.is_overdue || loop_.now() - attempt.start_time < kOverdueTime) continue;
    attempt.is_overdue = true;
    record_failure();
  }
  start_missing_attempts();
}

void Reconnector::start_missing_attempts() {
  retry_timer_.cancel();
  auto pending_count = static_cast<std::size_t>(std::ranges::count(attempts_, false, &Attempt::is_overdue));
  if (retry_delay_ == reactor::Duration::zero()) {
    for (; connection_count_ + pending_count < target_count_; ++pending_count) start_attempt();
  } else if (pending_count == 0 && connection_count_ < target_count_) {
    const reactor::Duration delay = connection_count_ > 0 ? retry_delay_ : std::min(retry_delay_, kMaxRetryDelay);
    const reactor::Duration remaining_time = last_start_time_ + delay - loop_.now();
    if (remaining_time <= reactor::Duration::zero()) return start_attempt();
    retry_timer_ = loop_.schedule(remaining_time, [this] { start_missing_attempts(); });
  }
}

void Reconnector::start_attempt() {
  last_start_time_ = loop_.now();
  const auto attempt = attempts_.emplace(attempts_.end(), last_start_time_);
  attempt->operation = connect_([this, attempt](const reactor::Result<>& result) {
    attempts_.erase(attempt);
    if (result) return;
    record_failure();
    on_failure_(result.error());
  });
}

// The kernel retransmits an overdue attempt's SYN ever more slowly, so a new attempt is faster.
void Reconnector::record_success() {
  retry_delay_ = {};
  attempts_.remove_if([](const Attempt& attempt) { return attempt.is_overdue; });
}

void Reconnector::record_failure() {
  retry_delay_ = std::clamp(2 * retry_delay_, kMinRetryDelay, kMaxExtraStreamRetryDelay);
}

void Reconnector::cancel_attempts() {
  attempts_.clear();
  retry_timer_.cancel();
  retry_delay_ = {};
}

}  // namespace commands::transfer
