#include "reactor/loop/timer_queue.h"

#include <cassert>
#include <utility>

namespace reactor {

Timer TimerQueue::add(Duration delay, Repeat repeat, Task task) {
  assert(task);
  auto entry = std::make_shared<Entry>();
  entry->task = std::move(task);
  entry->repeat = repeat;
  entry->period = delay;
  entry->queue = weak_from_this();
  const Instant now = clock_();
  insert_entry(entry, delay < kNever - now ? now + delay : kNever);
  return Timer(std::move(entry));
}

void TimerQueue::move_due_timers(Instant now, TaskQueue& tasks) {
  if (next_deadline() > now) return;
  const std::lock_guard lock(mutex_);
  while (!entries_.empty() && entries_.begin()->first.first <= now) {
    Task task = [this, entry = entries_.begin()->second] { run_entry(entry); };
    if (!tasks.try_push(task)) break;
    entries_.erase(entries_.begin());
  }
  update_cached_state();
}

void TimerQueue::clear() {
  // Declared before `lock`, so destroyed after the mutex is released: a task's captures may cancel other timers.
  decltype(entries_) removed_entries;
  const std::lock_guard lock(mutex_);
  removed_entries.swap(entries_);
  update_cached_state();
}

void TimerQueue::insert_entry(const std::shared_ptr<Entry>& entry, Instant deadline) {
  const std::lock_guard lock(mutex_);
  if (entry->is_cancelled) return;
  entry->sort_key = {deadline, ++sequence_number_};
  entries_.emplace(entry->sort_key, entry);
  update_cached_state();
}

void TimerQueue::cancel(Entry& entry) {
  const std::lock_guard lock(mutex_);
  entry.is_cancelled = true;
  entries_.erase(entry.sort_key);
  update_cached_state();
}

void TimerQueue::run_entry(const std::shared_ptr<Entry>& entry) {
  if (entry->is_cancelled) return;
  entry->task();  // An exception skips the rescheduling, so a periodic timer that throws stops.
  if (entry->repeat == Repeat::fixed_rate) insert_entry(entry, entry->sort_key.first + entry->period);
  if (entry->repeat == Repeat::fixed_delay) insert_entry(entry, clock_() + entry->period);
}

void TimerQueue::update_cached_state() {
  next_deadline_ = entries_.empty() ? kNever : entries_.begin()->first.first;
  size_ = entries_.size();
}

void Timer::cancel() {
  const auto entry = std::exchange(entry_, nullptr);
  if (!entry) return;
  if (const auto queue = entry->queue.lock()) queue->cancel(*entry);
}

}  // namespace reactor
