#pragma once

#include <chrono>

#include "reactor/loop/event_loop.h"
#include "reactor/transport/child/child_process.h"

namespace reactor {

// Stops a command and all its descendants: with SIGTERM, and with SIGKILL if they outlast kKillDelay.
class ProcessTerminator : NonCopyable {
 public:
  static constexpr Duration kKillDelay = std::chrono::seconds(2);
  // The maximum wait after SIGKILL. A process that survives it is in uninterruptible sleep, or belongs to another user.
  static constexpr Duration kKillTimeout = std::chrono::seconds(1);

  enum class State { running, terminating, killing, stopped };

  // `on_stopped` is called once, and may destroy this object. `before_signal` may be null.
  ProcessTerminator(EventLoop& loop, Process& process, Task on_stopped, Task before_signal = nullptr)
      : loop_(loop), process_(process), on_stopped_(std::move(on_stopped)), before_signal_(std::move(before_signal)) {}

  // A later call can only move the deadline earlier.
  void terminate_after(Duration delay);
  // Makes `on_stopped` run early if the command and its descendants exit before the first signal.
  void watch_process_tree();
  State state() const { return state_; }

 private:
  void send_next_signal();
  void on_process_tree_stopped();

  EventLoop& loop_;
  Process& process_;
  Task on_stopped_;
  Task before_signal_;
  State state_ = State::running;
  Instant terminate_time_ = kNever;
  Timer signal_timer_;
  bool is_process_tree_watched_ = false;
};

}  // namespace reactor
