#include "reactor/loop/cross_loop_request.h"

#include <cassert>
#include <mutex>

namespace reactor {

struct CrossLoopRequest::State {
  std::mutex mutex;
  // Null once cancelled. Only the loop's thread writes it, so that thread reads it without the mutex.
  EventLoop* loop = nullptr;
};

CrossLoopRequest::CrossLoopRequest(EventLoop& loop) : state_(std::make_shared<State>()) { state_->loop = &loop; }

CrossLoopRequest::Responder CrossLoopRequest::make_responder() const {
  assert(state_);
  return Responder(state_);
}

void CrossLoopRequest::cancel() {
  if (const auto state = std::exchange(state_, nullptr)) {
    const std::lock_guard lock(state->mutex);
    state->loop = nullptr;
  }
}

void CrossLoopRequest::Responder::respond(Task task) const {
  Task run_unless_cancelled = [state = state_, task = std::move(task)]() mutable {
    if (state->loop) task();
  };
  const std::lock_guard lock(state_->mutex);
  // Uses a timer, because execute() rejects a task while the queue is full.
  if (state_->loop) state_->loop->schedule(Duration::zero(), std::move(run_unless_cancelled)).detach();
}

}  // namespace reactor
