#include "reactor/transport/child/process_terminator.h"

#include <utility>

#include "reactor/base/lifecycle.h"

namespace reactor {

void ProcessTerminator::terminate_after(Duration delay) {
  if (state_ != State::running || loop_.now() + delay >= terminate_time_) return;
  terminate_time_ = loop_.now() + delay;
  if (delay == Duration::zero()) return send_next_signal();
  signal_timer_ = loop_.schedule(delay, [this] { send_next_signal(); });
}

void ProcessTerminator::send_next_signal() {
  if (state_ == State::killing) return on_process_tree_stopped();
  const bool is_first_signal = state_ == State::running;
  advance_state(state_, is_first_signal ? State::terminating : State::killing);
  if (before_signal_) before_signal_();
  process_.signal_tree(is_first_signal ? SIGTERM : SIGKILL);
  signal_timer_ = loop_.schedule(is_first_signal ? kKillDelay : kKillTimeout, [this] { send_next_signal(); });
  watch_process_tree();
}

void ProcessTerminator::watch_process_tree() {
  if (std::exchange(is_process_tree_watched_, true)) return;
  process_.call_when_tree_exits([this] { on_process_tree_stopped(); });
}

void ProcessTerminator::on_process_tree_stopped() {
  if (state_ == State::stopped) return;
  advance_state(state_, State::stopped);
  signal_timer_.cancel();
  std::exchange(on_stopped_, nullptr)();
}

}  // namespace reactor
