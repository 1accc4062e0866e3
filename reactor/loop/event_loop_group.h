#pragma once

#include <atomic>
#include <deque>

#include "reactor/loop/event_loop.h"

namespace reactor {

// A fixed set of event loops, which next() returns in round-robin order.
class EventLoopGroup : NonCopyable {
 public:
  // The loops are named "NAME-1", "NAME-2" and so on, after `options.name`.
  EventLoopGroup(std::size_t loop_count, const LoopOptions& options);

  // Starts every loop's thread without waiting for its first task. Throws if a thread cannot be created.
  void start();

  EventLoop& next() { return loops_[next_index_++ % loops_.size()]; }
  std::deque<EventLoop>& loops() { return loops_; }
  // The future completes once every loop has terminated. Its listeners run on `listener_loop`.
  Future<> shutdown_gracefully(Duration timeout, EventLoop& listener_loop);

 private:
  std::deque<EventLoop> loops_;
  std::atomic<std::size_t> next_index_ = 0;
};

}  // namespace reactor
