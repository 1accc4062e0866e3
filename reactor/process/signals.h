#pragma once

#include <csignal>
#include <vector>

#include "reactor/base/unique_fd.h"
#include "reactor/loop/fd_watcher.h"

namespace reactor {

// Delivers signals as callbacks on a loop, through a signalfd. Each signal must be blocked in every thread, so create
// its first watcher before any other thread starts. The signals stay blocked after destruction.
class SignalWatcher {
 public:
  SignalWatcher(EventLoop& loop, const std::vector<int>& signals, Callback<void(int)> on_signal);

 private:
  UniqueFd signal_fd_;
  FdWatcher watcher_;
};

// Unblocks the termination signals for its lifetime, so that they have their default action. Use it around a call that
// may block a loop indefinitely, during which no SignalWatcher would run.
class ScopedSignalUnblock : NonCopyable {
 public:
  ScopedSignalUnblock();
  ~ScopedSignalUnblock();

 private:
  sigset_t previous_mask_{};
};

// Blocks all signals on this thread except SIGSEGV, SIGBUS, SIGFPE and SIGILL. Returns the previous mask.
sigset_t block_asynchronous_signals();
// Starts a detached thread with asynchronous signals blocked, so that each signal reaches its watcher. Throws on
// failure.
void start_helper_thread(Task task);

bool is_signal_ignored(int signal);
// Whether a termination signal is pending, and its watcher has not read it yet.
bool is_stop_signal_pending();
// Raises `signal` with its default action. If that action stops the process, this returns after SIGCONT.
void take_default_action(int signal);

}  // namespace reactor
