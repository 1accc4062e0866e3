#pragma once

#include <atomic>
#include <cassert>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "reactor/loop/future.h"
#include "reactor/loop/key_registry.h"
#include "reactor/loop/select_strategy.h"
#include "reactor/loop/task_queue.h"
#include "reactor/loop/timer_queue.h"
#include "reactor/stats/loop_stats.h"

namespace reactor {

class Wakeup;

// The settings of an EventLoop.
struct LoopOptions {
  std::string name = "loop";
  // The percentage of a busy turn that is spent on I/O, from 1 to 100. At 100, tasks have no time limit.
  int io_ratio = 50;
  // The maximum time to poll before blocking. Zero disables polling. See BusyPoll.
  Duration busy_poll{};
  // Whether the loop may delay a select by up to 0.4 ms during a bulk transfer. See ReadCoalescing.
  bool read_coalescing = true;
  // A low value keeps a socket in the CPU cache until its reply is flushed. A high value batches more writes per flush.
  std::size_t max_keys_per_turn = 64;
  std::size_t max_pending_tasks = 65536;
  // The limit on the queued output and buffered input of all channels together. Above it, reads are small and a channel
  // whose stream is full becomes unwritable.
  std::size_t max_buffered_bytes = 256U << 20;
  // Receives a task that execute() cannot queue, on the calling thread. By default, execute() throws an Error.
  std::function<void(Task)> on_rejected;
  // Receives, on the loop's thread, any exception from a task, timer or FdWatcher, and any exception from a handler
  // that is not an Error.
  std::function<void(const Error&)> on_exception;
  // Creates an EpollSelector by default.
  SelectorFactory open_selector;
  Clock clock = steady_now;
};

// A single-threaded reactor. Each turn selects, dispatches the ready keys, runs tasks and due timers, and runs the tail
// tasks. The loop creates its own thread for the first task or timer, unless attach_current_thread() was called.
class EventLoop final : public Executor, NonCopyable {
 public:
  // Throws std::invalid_argument if an option is out of range.
  explicit EventLoop(LoopOptions options = {});
  // Terminates the loop without a grace period, and joins its thread.
  ~EventLoop();

  // Methods for any thread

  // Creates the loop's thread if it has none. Throws on failure.
  void start();
  // Queues `task`, or passes it to LoopOptions::on_rejected if the queue is full or closed.
  void execute(Task task);
  void run_in_loop(Task task) override;
  Timer schedule(Duration delay, Task task, Repeat repeat = Repeat::once);
  // Sends on_loop_shutdown() to every channel, and resets those that are still open after `timeout`. A later call can
  // only shorten the deadline. Returns termination_future().
  Future<> shutdown_gracefully(Duration timeout);
  Future<> termination_future() const { return termination_promise_.future(); }
  // True as soon as shutdown_gracefully() has been called, which is up to one turn before is_shutting_down().
  bool is_shutdown_requested() const { return shutdown_deadline_.load() != kNever; }

  bool in_event_loop() const override { return thread_id_ == std::this_thread::get_id(); }
  // Compiled out under NDEBUG. A terminated loop no longer uses its thread, so destructors may then run on any thread.
  void assert_in_event_loop() const { assert(in_event_loop() || state_ == State::terminated); }

  Instant now() const { return options_.clock(); }
  // For a thread that may outlive the loop.
  Clock clock() const { return options_.clock; }
  const std::string& name() const { return options_.name; }
  std::size_t pending_task_count() const { return tasks_.size(); }
  std::size_t pending_timer_count() const { return timers_->size(); }
  // Any thread may read the counters. Only the loop's thread may write them.
  LoopStats& stats() { return stats_; }

  // Makes the calling thread the loop's thread. That thread must then call run() or run_turn().
  void attach_current_thread();

  // Methods for the loop's thread

  // Runs turns until the shutdown is complete.
  void run();
  void run_turn();
  // Adds a tail task, which runs once at the end of this turn. One that a tail task adds runs in the next turn.
  void execute_after_turn(Task task);
  KeyRegistry& registry() {
    assert_in_event_loop();
    return registry_;
  }
  // True once on_loop_shutdown() has been sent to the channels.
  bool is_shutting_down() const {
    assert_in_event_loop();
    return is_shutdown_announced_;
  }
  bool is_over_buffer_limit() const {
    return stats_.queued_bytes.get() + stats_.buffered_input_bytes.get() > options_.max_buffered_bytes;
  }
  // Counts `error` and passes it to LoopOptions::on_exception.
  void report_exception(const Error& error);

 private:
  enum class State { not_started, running, terminating, terminated };

  static constexpr std::size_t kTasksPerClockRead = 64;

  std::span<const ReadyKey> select();
  std::span<const ReadyKey> poll_until(Instant deadline);
  std::span<const ReadyKey> select_blocking();
  Instant get_next_deadline() const;
  bool has_pending_work() const;
  void run_tasks(Duration io_time);
  void run_tail_tasks();
  void safe_execute(Task& task);
  Instant enter_phase(Phase phase);
  void wake();
  bool confirm_shutdown();
  void terminate();

  // Declared first, because the destructors of later members may assert the thread.
  std::atomic<State> state_ = State::not_started;
  std::atomic<std::thread::id> thread_id_;

  LoopOptions options_;
  LoopStats stats_;
  TaskQueue tasks_;
  std::shared_ptr<TimerQueue> timers_;
  KeyRegistry registry_;
  std::vector<Task> tail_tasks_;
  std::vector<Task> running_tail_tasks_;
  // Owned by `registry_`.
  Wakeup* wakeup_ = nullptr;
  SelectStrategy select_strategy_;

  std::atomic<Instant> shutdown_deadline_ = kNever;
  // Not a State: if the deadline has already expired, the loop terminates without an announcement.
  bool is_shutdown_announced_ = false;
  // Held for the transition to State::terminating, so that run_in_loop() never schedules a task that would not run.
  std::mutex termination_mutex_;
  Promise<> termination_promise_{*this};
  std::thread thread_;
};

}  // namespace reactor
