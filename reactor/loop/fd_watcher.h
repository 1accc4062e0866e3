#pragma once

#include "reactor/loop/event_loop.h"

namespace reactor {

// Calls `on_readable` whenever a descriptor that it does not own is readable: a signalfd, a pidfd or a terminal.
//
// Create and destroy it on the loop's thread, and destroy it before closing the descriptor. The callback may destroy
// it. If the callback throws, the loop reports the exception and stops watching.
class FdWatcher : NonCopyable {
 public:
  FdWatcher(EventLoop& loop, int fd, Task on_readable);
  ~FdWatcher();

 private:
  EventLoop& loop_;
  SelectionKey key_;
};

}  // namespace reactor
