#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "reactor/process/worker_pool.h"

namespace commands::transfer {

using FailureListener = std::function<void(const reactor::Error&)>;

inline FailureListener add_context(std::string context, FailureListener listener) {
  return [context = std::move(context), listener = std::move(listener)](const reactor::Error& error) {
    listener(error.with_context(context));
  };
}

// Owns a `File` whose operations block, and runs them in order on a thread of its own.
template <class File>
class FileWorker : reactor::NonCopyable {
 public:
  // Constructs the file from `arguments`, on this thread.
  FileWorker(reactor::EventLoop& loop, FailureListener on_failure, auto&&... arguments)
      : on_failure_(std::move(on_failure)),
        state_(std::make_shared<State>(std::forward<decltype(arguments)>(arguments)...)),
        pool_(loop, 1) {}

  // Only before the first run().
  const File& file() const { return state_->file; }

  // `operation` returns the task that continues on the loop. If it throws an Error, that goes to the failure listener
  // instead, and later operations are skipped, so that a file never has a gap.
  void run(reactor::Callback<reactor::Task(File&)> operation) {
    pool_.submit([this, state = state_, operation = std::move(operation)]() mutable -> reactor::Task {
      if (state->has_failed) return [] {};
      try {
        return operation(state->file);
      } catch (const reactor::Error& error) {
        state->has_failed = true;
        return [this, error] { on_failure_(error); };
      }
    });
  }

 private:
  // A blocked operation keeps this alive after the worker is destroyed.
  struct State {
    explicit State(auto&&... arguments) : file(std::forward<decltype(arguments)>(arguments)...) {}

    File file;
    bool has_failed = false;
  };

  FailureListener on_failure_;
  std::shared_ptr<State> state_;
  reactor::WorkerPool pool_;
};

}  // namespace commands::transfer
