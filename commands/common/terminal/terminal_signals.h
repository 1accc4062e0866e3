#pragma once

#include <vector>

#include "reactor/process/signals.h"

namespace commands {

// Handles job control and SIGWINCH for code that changes the terminal modes: it notifies a Listener when to restore
// and when to reapply them. It also restores the modes on fatal signals, which the event loop does not handle.
class TerminalSignals : reactor::NonCopyable {
 public:
  // The owner of the terminal modes. It is called on the loop's thread.
  class Listener {
   public:
    // Called when the process is in the foreground: at startup, and again after each stop.
    virtual void acquire_terminal() = 0;
    virtual void release_terminal() = 0;
    virtual void on_resize() = 0;

   protected:
    ~Listener() = default;
  };

  TerminalSignals(reactor::EventLoop& loop, int terminal_fd, Listener& listener);
  ~TerminalSignals();

 private:
  void on_signal(int signal);
  void acquire_when_in_foreground();

  reactor::EventLoop& loop_;
  int terminal_fd_;
  Listener& listener_;
  std::vector<int> watched_signals_;
  reactor::SignalWatcher signal_watcher_;
  reactor::Timer foreground_poll_timer_;
};

}  // namespace commands
