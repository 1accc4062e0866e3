#pragma once

#include <atomic>

#include "reactor/base/unique_fd.h"
#include "reactor/loop/attachment.h"
#include "reactor/loop/selectable.h"
#include "reactor/stats/counter.h"

namespace reactor {

// Wakes a blocked loop from other threads, with one eventfd write however many threads call wake().
//
// The loop sets `is_asleep_` and then checks for work; a submitter publishes its work and then checks `is_asleep_`. All
// four operations are sequentially consistent, so at least one side observes the other and no wake-up is lost.
class Wakeup final : public Attachment, public Selectable {
 public:
  explicit Wakeup(Counter& wakeup_counter);

  int fd() const override { return event_fd_.get(); }
  void mark_asleep() { is_asleep_ = true; }
  void mark_awake() { is_asleep_.store(false, std::memory_order_relaxed); }
  // For any thread.
  void wake();

  void on_ready(Events events) override;
  void fail(const Error& /*error*/) override {}

 private:
  UniqueFd event_fd_;
  std::atomic<bool> is_asleep_ = false;
  Counter& wakeup_counter_;
};

}  // namespace reactor
