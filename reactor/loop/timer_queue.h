#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "reactor/base/clock.h"
#include "reactor/loop/task_queue.h"

namespace reactor {

enum class Repeat {
  once,
  fixed_rate,   // The period counts from the previous deadline.
  fixed_delay,  // The period counts from the end of the previous run.
};

class Timer;

// A loop's timers, ordered by deadline and then by insertion. Any thread may add and cancel.
class TimerQueue : public std::enable_shared_from_this<TimerQueue> {
 public:
  explicit TimerQueue(Clock clock) : clock_(clock) {}

  Timer add(Duration delay, Repeat repeat, Task task);
  // Moves the timers that are due at `now` into `tasks`. Those that do not fit remain timers.
  void move_due_timers(Instant now, TaskQueue& tasks);
  void clear();

  Instant next_deadline() const { return next_deadline_; }
  std::size_t size() const { return size_; }

 private:
  friend class Timer;
  // The deadline, and a sequence number that breaks ties.
  using SortKey = std::pair<Instant, std::uint64_t>;

  struct Entry {
    Task task;
    Repeat repeat = Repeat::once;
    Duration period{};
    SortKey sort_key;
    std::atomic<bool> is_cancelled = false;
    std::weak_ptr<TimerQueue> queue;
  };

  void insert_entry(const std::shared_ptr<Entry>& entry, Instant deadline);
  void cancel(Entry& entry);
  void run_entry(const std::shared_ptr<Entry>& entry);
  void update_cached_state();

  Clock clock_;
  std::mutex mutex_;
  std::map<SortKey, std::shared_ptr<Entry>> entries_;
  std::uint64_t sequence_number_ = 0;
  // Copies that can be read without the mutex.
  std::atomic<Instant> next_deadline_ = kNever;
  std::atomic<std::size_t> size_ = 0;
};

// A handle that cancels its timer when it is destroyed or reassigned. A timer that is cancelled on its loop's thread
// does not run again, even if it was already due.
class [[nodiscard]] Timer {
 public:
  Timer() = default;
  Timer(Timer&&) noexcept = default;
  Timer& operator=(Timer other) noexcept {
    entry_.swap(other.entry_);
    return *this;
  }
  ~Timer() { cancel(); }

  void cancel();
  // Releases the handle without cancelling the timer.
  void detach() { entry_.reset(); }
  // True from scheduling until cancel() or detach(), whether or not it has fired.
  explicit operator bool() const { return entry_ != nullptr; }

 private:
  friend class TimerQueue;
  explicit Timer(std::shared_ptr<TimerQueue::Entry> entry) : entry_(std::move(entry)) {}

  std::shared_ptr<TimerQueue::Entry> entry_;
};

}  // namespace reactor
