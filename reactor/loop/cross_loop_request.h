#pragma once

#include <memory>
#include <utility>

#include "reactor/base/task.h"
#include "reactor/loop/event_loop.h"

namespace reactor {

// A handle to work that another thread performs for a loop. Like a Timer, it is cancelled when it is destroyed or
// reassigned. That must happen on the loop's thread, before the loop is destroyed. The other thread holds a Responder,
// which may outlive both the handle and the loop.
class [[nodiscard]] CrossLoopRequest {
  struct State;

 public:
  // The other thread's side of the request. Copyable, and safe to use from any thread.
  class Responder {
   public:
    // Runs `task` on the requesting loop in a later turn, unless the request is cancelled first. Never rejected.
    void respond(Task task) const;

   private:
    friend class CrossLoopRequest;
    explicit Responder(std::shared_ptr<State> state) : state_(std::move(state)) {}

    std::shared_ptr<State> state_;
  };

  CrossLoopRequest() = default;
  explicit CrossLoopRequest(EventLoop& loop);
  CrossLoopRequest(CrossLoopRequest&&) noexcept = default;
  CrossLoopRequest& operator=(CrossLoopRequest other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~CrossLoopRequest() { cancel(); }

  // The request must have a loop and must not have been cancelled.
  Responder make_responder() const;
  // No response runs after this, even one that is already queued.
  void cancel();

 private:
  std::shared_ptr<State> state_;
};

}  // namespace reactor
