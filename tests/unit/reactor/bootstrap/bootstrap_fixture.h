#pragma once

#include "tests/support/loop_test.h"

namespace reactor {

// A loop with real sockets and epoll, and a fake clock.
class BootstrapTest : public testing::Test {
 protected:
  BootstrapTest() { loop.attach_current_thread(); }

  template <class T>
  T wait_for_result(const Future<T>& future) {
    support::run_until(loop, [&] { return future.is_done(); });
    return future.wait();
  }

  void run_pending_events() {
    support::run_until(loop, [turn_count = 0]() mutable { return ++turn_count == 10; });
  }

  EventLoop loop{{.name = "boss", .clock = support::FakeClock::now}};
};

}  // namespace reactor
