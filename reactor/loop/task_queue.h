#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "reactor/base/task.h"

namespace reactor {

// A bounded FIFO queue of tasks. Any thread may push, and the loop pops.
class TaskQueue {
 public:
  explicit TaskQueue(std::size_t capacity) : capacity_(capacity) {}

  // Returns false, and does not move from `task`, if the queue is full or closed.
  bool try_push(Task& task) {
    const std::lock_guard lock(mutex_);
    if (is_closed_ || tasks_.size() >= capacity_) return false;
    tasks_.push_back(std::move(task));
    size_ = tasks_.size();
    return true;
  }

  // Returns an empty Task if the queue is empty.
  Task pop() {
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) return {};
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    size_ = tasks_.size();
    return task;
  }

  // Rejects later pushes. Queued tasks can still be popped.
  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }

  std::size_t size() const { return size_; }

 private:
  const std::size_t capacity_;
  std::mutex mutex_;
  std::deque<Task> tasks_;
  // A copy of tasks_.size() that can be read without the mutex.
  std::atomic<std::size_t> size_ = 0;
  bool is_closed_ = false;
};

}  // namespace reactor
