#include "reactor/stats/loop_stats.h"

#include <pthread.h>

#include <thread>
#include <utility>

namespace reactor {

void LoopStats::attach_current_thread() {
  clockid_t clock = 0;
  if (pthread_getcpuclockid(pthread_self(), &clock) == 0) cpu_clock_ = clock;
}

void LoopStats::enter_phase(Phase phase, Instant now) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  constexpr auto kRelease = std::memory_order_release;
  const std::uint32_t sequence = sequence_.load(kRelaxed);
  std::atomic<Duration>& total = phase_totals_[std::to_underlying(phase_.load(kRelaxed))];
  sequence_.store(sequence + 1, kRelaxed);
  total.store(total.load(kRelaxed) + (now - phase_start_time()), kRelease);
  phase_.store(phase, kRelease);
  phase_start_time_.store(now, kRelease);
  sequence_.store(sequence + 2, kRelease);
}

void LoopStats::record_turn(Duration duration) {
  turns.add();
  turn_durations.record(duration);
  if (duration >= kStallThreshold) stalls.add();
}

LoopStats::Timeline LoopStats::get_timeline(Clock clock) const {
  for (;; std::this_thread::yield()) {
    const std::uint32_t sequence = sequence_;
    const Phase phase = phase_;
    const Instant start_time = phase_start_time_;
    const Duration time_in_phase = clock() - start_time;
    const auto get_total = [&](Phase queried_phase) {
      return phase_totals_[std::to_underlying(queried_phase)].load() +
             (queried_phase == phase ? time_in_phase : Duration::zero());
    };
    const Timeline timeline{phase, time_in_phase, get_total(Phase::select),
                            get_total(Phase::io) + get_total(Phase::flush), get_total(Phase::tasks)};
    if (sequence % 2 == 0 && sequence == sequence_) return timeline;
  }
}

Duration LoopStats::get_thread_cpu_time() const {
  timespec cpu_time{};
  if (const clockid_t clock = cpu_clock_; clock != 0) clock_gettime(clock, &cpu_time);
  return std::chrono::seconds(cpu_time.tv_sec) + Duration(cpu_time.tv_nsec);
}

}  // namespace reactor
