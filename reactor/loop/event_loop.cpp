#include "reactor/loop/event_loop.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <cassert>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "reactor/loop/epoll_selector.h"
#include "reactor/loop/wakeup.h"

namespace reactor {
namespace {

LoopOptions validate_and_apply_defaults(LoopOptions options) {
  if (options.io_ratio < 1 || options.io_ratio > 100) {
    throw std::invalid_argument(fmt::format("io_ratio is {}; expected 1 to 100", options.io_ratio));
  }
  if (options.max_pending_tasks == 0) throw std::invalid_argument("max_pending_tasks is 0; expected at least 1");
  if (!options.open_selector) {
    options.open_selector = [max_key_count = options.max_keys_per_turn] {
      return std::make_unique<EpollSelector>(max_key_count);
    };
  }
  if (!options.on_rejected) {
    options.on_rejected = [](Task /*task*/) {
      throw Error("task rejected: the event loop's task queue is full or closed");
    };
  }
  return options;
}

}  // namespace

EventLoop::EventLoop(LoopOptions options)
    : options_(validate_and_apply_defaults(std::move(options))),
      stats_(now()),
      tasks_(options_.max_pending_tasks),
      timers_(std::make_shared<TimerQueue>(options_.clock)),
      registry_(options_.open_selector, options_.clock, stats_),
      select_strategy_(options_.busy_poll, options_.read_coalescing) {
  auto wakeup = std::make_unique<Wakeup>(stats_.wakeups);
  wakeup_ = wakeup.get();
  registry_.watch(registry_.add(std::move(wakeup)), *wakeup_, kReadable);
}

EventLoop::~EventLoop() {
  if (thread_.joinable()) {
    shutdown_gracefully(Duration::zero());
    thread_.join();
  } else if (in_event_loop() && state_ == State::running) {
    terminate();
  }
}

// Running turns

void EventLoop::run() {
  assert_in_event_loop();
  while (!confirm_shutdown()) run_turn();
  terminate();
}

void EventLoop::run_turn() {
  assert_in_event_loop();
  assert(state_ == State::running);
  const Instant select_start_time = stats_.phase_start_time();
  const std::span<const ReadyKey> ready_keys = select();

  const Instant io_start_time = enter_phase(Phase::io);
  select_strategy_.record_wait(io_start_time - select_start_time, ready_keys);
  registry_.process_selected_keys();

  if (tasks_.size() > 0 || timers_->next_deadline() <= io_start_time) {
    const Duration io_time = enter_phase(Phase::tasks) - io_start_time;
    // A timer that expired after the select waits for the next turn, so that a timeout does not overtake input that
    // arrived before its deadline.
    timers_->move_due_timers(io_start_time, tasks_);
    run_tasks(io_time);
  }
  run_tail_tasks();

  const Instant end_time = enter_phase(Phase::select);
  stats_.record_turn(end_time - io_start_time);
  select_strategy_.record_turn(end_time, stats_);
}

std::span<const ReadyKey> EventLoop::select() {
  if (has_pending_work()) return registry_.select(Duration::zero());

  const auto [action, duration] = select_strategy_.decide_action();
  if (action == SelectStrategy::Action::coalesce) {
    registry_.sleep_for(duration);
  } else if (action == SelectStrategy::Action::busy_poll) {
    const auto ready_keys = poll_until(stats_.phase_start_time() + duration);
    if (!ready_keys.empty()) return ready_keys;
  }
  return select_blocking();
}

std::span<const ReadyKey> EventLoop::poll_until(Instant deadline) {
  std::span<const ReadyKey> ready_keys = registry_.select(Duration::zero());
  // Events that were already pending would not have blocked either, so they do not count as a successful poll.
  if (!ready_keys.empty()) return ready_keys;
  while (ready_keys.empty() && !has_pending_work() && now() < std::min(deadline, get_next_deadline())) {
    ready_keys = registry_.select(Duration::zero());
  }
  select_strategy_.record_poll(!ready_keys.empty());
  return ready_keys;
}

std::span<const ReadyKey> EventLoop::select_blocking() {
  // Deadlines and tasks are checked after mark_asleep(). A thread that submits later than that writes to the eventfd.
  wakeup_->mark_asleep();
  const Instant deadline = get_next_deadline();
  Duration timeout = deadline == kNever ? kForever : std::max(deadline - now(), Duration::zero());
  if (has_pending_work()) timeout = Duration::zero();
  const auto ready_keys = registry_.select(timeout);
  wakeup_->mark_awake();
  return ready_keys;
}

Instant EventLoop::get_next_deadline() const { return std::min(timers_->next_deadline(), shutdown_deadline_.load()); }

bool EventLoop::has_pending_work() const {
  return tasks_.size() > 0 || !tail_tasks_.empty() || (!is_shutdown_announced_ && is_shutdown_requested());
}

void EventLoop::run_tasks(Duration io_time) {
  const Instant start_time = stats_.phase_start_time();
  const int io_ratio = options_.io_ratio;
  const Instant deadline = io_ratio == 100 ? kNever : start_time + io_time * (100 - io_ratio) / io_ratio;
  // Runs only the tasks that are already queued, so that a task that requeues itself cannot starve I/O.
  const std::size_t queued_count = tasks_.size();
  for (std::size_t run_count = 1; run_count <= queued_count; ++run_count) {
    Task task = tasks_.pop();
    safe_execute(task);
    stats_.tasks_run.add();
    if (run_count % kTasksPerClockRead == 0 && now() >= deadline) break;
  }
}

void EventLoop::run_tail_tasks() {
  if (tail_tasks_.empty()) return;
  assert(running_tail_tasks_.empty());
  enter_phase(Phase::flush);
  running_tail_tasks_.swap(tail_tasks_);
  for (Task& task : running_tail_tasks_) safe_execute(task);
  running_tail_tasks_.clear();
}

void EventLoop::safe_execute(Task& task) {
  try {
    task();
  } catch (...) {
    report_exception(Error::from_current_exception());
  }
}

void EventLoop::report_exception(const Error& error) {
  assert_in_event_loop();
  stats_.exceptions.add();
  if (options_.on_exception) options_.on_exception(error);
}

Instant EventLoop::enter_phase(Phase phase) {
  const Instant start_time = now();
  stats_.enter_phase(phase, start_time);
  return start_time;
}

// Submitting work

void EventLoop::execute(Task task) {
  assert(task);
  if (!tasks_.try_push(task)) return options_.on_rejected(std::move(task));
  wake();
}

void EventLoop::run_in_loop(Task task) {
  if (in_event_loop()) return safe_execute(task);
  std::unique_lock lock(termination_mutex_);
  // Uses a timer, because execute() rejects a task while the queue is full.
  if (state_ < State::terminating) return schedule(Duration::zero(), std::move(task)).detach();
  lock.unlock();
  task();
}

Timer EventLoop::schedule(Duration delay, Task task, Repeat repeat) {
  Timer timer = timers_->add(delay, repeat, std::move(task));
  wake();
  return timer;
}

void EventLoop::execute_after_turn(Task task) {
  assert_in_event_loop();
  assert(task);
  tail_tasks_.push_back(std::move(task));
}

void EventLoop::wake() {
  if (in_event_loop()) return;
  start();
  wakeup_->wake();
}

// Startup and shutdown

void EventLoop::start() {
  State expected_state = State::not_started;
  if (!state_.compare_exchange_strong(expected_state, State::running)) return;
  try {
    thread_ = std::thread([this] {
      constexpr std::size_t kMaxThreadNameBytes = 15;
      pthread_setname_np(pthread_self(), name().substr(0, kMaxThreadNameBytes).c_str());
      attach_current_thread();
      run();
    });
  } catch (const std::system_error& error) {
    state_ = State::not_started;
    throw Error::from_errno(error.code().value()).with_context("cannot start a thread");
  }
}

void EventLoop::attach_current_thread() {
  assert(thread_id_.load() == std::thread::id() || in_event_loop());
  assert(state_ <= State::running);
  state_ = State::running;
  thread_id_ = std::this_thread::get_id();
  stats_.attach_current_thread();
}

Future<> EventLoop::shutdown_gracefully(Duration timeout) {
  // The cap prevents an overflow, and keeps the deadline distinct from kNever.
  const Instant new_deadline = now() + std::min<Duration>(timeout, std::chrono::years(100));
  Instant old_deadline = shutdown_deadline_;
  while (new_deadline < old_deadline && !shutdown_deadline_.compare_exchange_weak(old_deadline, new_deadline)) {
  }
  wake();
  return termination_future();
}

// Announces a requested shutdown once, and returns true when the loop can terminate.
bool EventLoop::confirm_shutdown() {
  const Instant deadline = shutdown_deadline_;
  if (deadline == kNever) return false;
  if (now() >= deadline) return true;
  if (!std::exchange(is_shutdown_announced_, true)) {
    registry_.visit([](Attachment& attachment) { attachment.on_loop_shutdown(); });
  }
  return !registry_.has_open_channels() && !has_pending_work();
}

void EventLoop::terminate() {
  {
    const std::lock_guard lock(termination_mutex_);
    assert(state_ == State::running);
    state_ = State::terminating;
  }
  // Accepted work still runs: the queued tasks, and each due timer once.
  tasks_.close();
  TaskQueue due_timers(SIZE_MAX);
  timers_->move_due_timers(now(), due_timers);
  for (TaskQueue* queue : {&tasks_, &due_timers}) {
    while (Task task = queue->pop()) safe_execute(task);
  }
  // Repeated, because one channel's on_inactive() may open another.
  do {
    registry_.visit([](Attachment& attachment) {
      if (!attachment.holds_loop_open()) return;
      attachment.fail(Error("connection reset: shutdown deadline expired", ECANCELED));
    });
    run_tail_tasks();
  } while (!tail_tasks_.empty() || registry_.has_open_channels());
  timers_->clear();
  enter_phase(Phase::terminated);
  state_ = State::terminated;
  termination_promise_.complete({});
}

}  // namespace reactor
