#pragma once

#include "reactor/base/clock.h"

namespace support {

// A per-thread clock that advances only when a test calls advance().
class FakeClock {
 public:
  static reactor::Instant now() { return time_; }
  static void advance(reactor::Duration duration) { time_ += duration; }
  static void reset() { time_ = {}; }
  static reactor::Duration get_elapsed_time() { return time_.time_since_epoch(); }

 private:
  static inline thread_local reactor::Instant time_;
};

}  // namespace support
