#pragma once

#include <algorithm>

namespace reactor {

// Exponential backoff, counted in attempts. A failure sets the penalty to 2 * penalty + 1 (at most kMaxPenalty) and
// skips that many attempts. A success reduces the penalty by 1/16.
class Backoff {
 public:
  // Returns false if this attempt must be skipped.
  bool try_attempt() {
    if (remaining_skip_count_ == 0) return true;
    --remaining_skip_count_;
    return false;
  }

  void record_result(bool succeeded) {
    if (succeeded) {
      penalty_ -= (penalty_ + 15) / 16;
    } else {
      penalty_ = std::min(2 * penalty_ + 1, kMaxPenalty);
      remaining_skip_count_ = penalty_;
    }
  }

 private:
  static constexpr unsigned kMaxPenalty = 4096;

  unsigned penalty_ = 0;
  unsigned remaining_skip_count_ = 0;
};

}  // namespace reactor
