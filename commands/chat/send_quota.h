#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "reactor/base/clock.h"

namespace commands::chat {

// A token bucket that detects whether a member is flooding the room. Its only state is the time when it is full again.
class SendQuota {
 public:
  static constexpr std::int64_t kBurstBytes = 32 * 1024;
  // Each new connection has a full bucket, so many short connections can flood together. The room switches to this
  // burst size once half of its reserve is consumed.
  static constexpr std::int64_t kReducedBurstBytes = 1024;
  static constexpr std::int64_t kBytesPerSecond = 4 * 1024;

  bool is_exceeded(reactor::Instant now, std::int64_t burst_bytes) const {
    return full_time_ - now >= get_refill_duration(burst_bytes);
  }

  // The deficit is capped at kBytesPerSecond, so a member is within its quota 1 s after its flood ends.
  void charge(std::size_t byte_count, reactor::Instant now) {
    full_time_ = std::min(std::max(full_time_, now) + get_refill_duration(static_cast<std::int64_t>(byte_count)),
                          now + get_refill_duration(kBurstBytes + kBytesPerSecond));
  }

 private:
  static constexpr reactor::Duration get_refill_duration(std::int64_t byte_count) {
    return byte_count * (reactor::Duration(std::chrono::seconds(1)) / kBytesPerSecond);
  }

  reactor::Instant full_time_;
};

}  // namespace commands::chat
