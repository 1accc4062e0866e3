#pragma once

#include <cstddef>
#include <memory>

#include "reactor/loop/cross_loop_request.h"

namespace reactor {

// Runs work that would block a loop. Tests implement it without threads.
class WorkExecutor {
 public:
  // Runs off the loop, and returns the task that continues on the loop. Either may be destroyed on another thread, so a
  // Slice that they capture must not share its buffer.
  using Work = Callback<Task()>;

  // The continuation never runs before this returns.
  virtual void submit(Work work) = 0;
  // How many works can run at the same time. With 1, works and continuations run in order.
  virtual std::size_t get_concurrency() const = 0;

 protected:
  ~WorkExecutor() = default;
};

// A WorkExecutor with helper threads. The caller bounds the queue. An exception from a work is rethrown on the loop.
//
// The destructor discards queued works and pending continuations. It does not wait for a work that is running, which
// may be blocked indefinitely, so a work must own what it uses.
class WorkerPool final : public WorkExecutor, NonCopyable {
 public:
  // Throws if a thread cannot start.
  WorkerPool(EventLoop& loop, std::size_t thread_count);
  ~WorkerPool();

  void submit(Work work) override;
  std::size_t get_concurrency() const override { return thread_count_; }

 private:
  class Queue;

  std::size_t thread_count_;
  CrossLoopRequest request_;
  std::shared_ptr<Queue> queue_;
};

}  // namespace reactor
