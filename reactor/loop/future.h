#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <vector>

#include "reactor/base/error.h"
#include "reactor/base/task.h"

namespace reactor {

// The part of EventLoop that a Future depends on.
class Executor {
 public:
  virtual bool in_event_loop() const = 0;
  // Runs `task` on the loop's thread, immediately if that is the calling thread. Once the loop is terminating, another
  // thread's task runs on that thread.
  virtual void run_in_loop(Task task) = 0;

 protected:
  ~Executor() = default;
};

template <class T>
class Promise;

// The result of an asynchronous operation. Safe to use from any thread. Listeners run on the operation's loop in the
// order in which they were added, so do not add one after that loop has been destroyed.
template <class T = void>
class Future {
 public:
  using Listener = Callback<void(const Result<T>&)>;

  void add_listener(Listener listener) const {
    std::unique_lock lock(state_->mutex);
    if (!state_->result) return state_->listeners.push_back(std::move(listener));
    lock.unlock();
    notify_listener(std::move(listener));
  }

  // Blocks until completion, then returns the value or throws the Error. Throws std::logic_error if it would block the
  // future's own loop.
  T wait() const {
    std::unique_lock lock(state_->mutex);
    if (!state_->result && state_->loop->in_event_loop()) {
      throw std::logic_error("Future::wait() would deadlock: called on the thread of its own loop");
    }
    state_->completed.wait(lock, [this] { return state_->result.has_value(); });
    return get_value_or_throw(*state_->result);
  }

  bool is_done() const {
    const std::lock_guard lock(state_->mutex);
    return state_->result.has_value();
  }

 private:
  friend class Promise<T>;

  struct State {
    Executor* loop = nullptr;
    std::mutex mutex;
    std::condition_variable completed;
    std::optional<Result<T>> result;
    std::vector<Listener> listeners;
  };

  explicit Future(Executor& loop) : state_(std::make_shared<State>()) { state_->loop = &loop; }

  void notify_listener(Listener listener) const {
    state_->loop->run_in_loop([state = state_, listener = std::move(listener)]() mutable { listener(*state->result); });
  }

  std::shared_ptr<State> state_;
};

// The producer side of a Future.
template <class T = void>
class Promise {
 public:
  explicit Promise(Executor& loop) : future_(loop) {}

  Future<T> future() const { return future_; }

  // Sets the result and notifies the listeners. Calls after the first have no effect.
  void complete(Result<T> result) const {
    const Future<T> future = future_;  // A listener may destroy this promise.
    std::unique_lock lock(future.state_->mutex);
    if (future.state_->result) return;
    future.state_->result.emplace(std::move(result));
    auto listeners = std::move(future.state_->listeners);
    lock.unlock();
    future.state_->completed.notify_all();
    for (auto& listener : listeners) future.notify_listener(std::move(listener));
  }

 private:
  Future<T> future_;
};

}  // namespace reactor
