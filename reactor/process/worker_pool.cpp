#include "reactor/process/worker_pool.h"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <utility>

#include "reactor/process/signals.h"

namespace reactor {

// The state that the threads share with the pool, and that outlives it.
class WorkerPool::Queue {
 public:
  void push(Work work) {
    std::unique_lock lock(mutex_);
    works_.push_back(std::move(work));
    lock.unlock();
    changed_.notify_one();
  }

  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    works_.clear();
    changed_.notify_all();
  }

  void run_until_closed(const CrossLoopRequest::Responder& responder) {
    while (Work work = wait_for_work()) {
      Task continuation = run_work(work);
      // What the work owns is released before the loop learns that it is done.
      work = nullptr;
      responder.respond(std::move(continuation));
    }
  }

 private:
  // Returns null once the queue is closed.
  Work wait_for_work() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return is_closed_ || !works_.empty(); });
    if (is_closed_) return nullptr;
    Work work = std::move(works_.front());
    works_.pop_front();
    return work;
  }

  static Task run_work(Work& work) {
    try {
      return work();
    } catch (...) {
      return [exception = std::current_exception()] { std::rethrow_exception(exception); };
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Work> works_;
  bool is_closed_ = false;
};

WorkerPool::WorkerPool(EventLoop& loop, std::size_t thread_count)
    : thread_count_(thread_count), request_(loop), queue_(std::make_shared<Queue>()) {
  try {
    for (std::size_t index = 0; index < thread_count; ++index) {
      start_helper_thread(
          [queue = queue_, responder = request_.make_responder()] { queue->run_until_closed(responder); });
    }
  } catch (...) {
    queue_->close();
    throw;
  }
}

WorkerPool::~WorkerPool() { queue_->close(); }

void WorkerPool::submit(Work work) { queue_->push(std::move(work)); }

}  // namespace reactor
