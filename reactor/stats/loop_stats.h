#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <utility>

#include "reactor/base/clock.h"
#include "reactor/stats/counter.h"
#include "reactor/stats/histogram.h"

namespace reactor {

// The part of a turn that a loop is in. `flush` runs the tail tasks, nearly all of which are writes.
enum class Phase : std::uint8_t { select, io, tasks, flush, terminated };

// A loop's counters and current phase. The loop's thread writes them and any thread may read them, so a blocked loop
// can still be inspected.
class LoopStats {
 public:
  // A turn of at least this duration counts as a stall.
  static constexpr Duration kStallThreshold = std::chrono::milliseconds(100);

  // The current phase and the total time spent in each phase, including the unfinished current one.
  struct Timeline {
    Phase phase = Phase::select;
    Duration time_in_phase{};
    Duration select{};
    Duration io{};
    Duration tasks{};
  };

  explicit LoopStats(Instant now) : phase_start_time_(now) {}

  // For the loop's thread.
  void attach_current_thread();
  void enter_phase(Phase phase, Instant now);
  void record_turn(Duration duration);

  // For any thread.
  Instant phase_start_time() const { return phase_start_time_.load(std::memory_order_relaxed); }
  Timeline get_timeline(Clock clock = steady_now) const;
  Duration get_thread_cpu_time() const;

  Counter turns;
  Counter events;
  Counter tasks_run;
  Counter exceptions;
  Counter wakeups;
  Counter stalls;
  Counter selector_rebuilds;
  Counter connections_open;
  Counter connections_total;
  Counter bytes_in;
  Counter bytes_out;
  // Latency-sensitive reads, which suspend read coalescing: small messages on a connection, or datagrams that would
  // soon overflow the socket buffer.
  Counter latency_sensitive_reads;
  // Datagrams that were queued directly behind another from the same sender, which is thus not waiting for replies.
  Counter pipelined_datagrams;
  Counter queued_bytes;
  // Input that has been read and is still buffered in a line decoder.
  Counter buffered_input_bytes;
  // Messages that are kept for replay to later connections.
  Counter history_bytes;
  // Channels that are currently above their high water mark.
  Counter slow_readers;
  Counter accept_failures;
  Counter datagrams_dropped;
  Histogram turn_durations;

 private:
  // A seqlock for the timeline: odd while enter_phase() is writing, so that a reader detects a torn read and retries.
  std::atomic<std::uint32_t> sequence_ = 0;
  std::atomic<Phase> phase_ = Phase::select;
  std::atomic<Instant> phase_start_time_;
  std::array<std::atomic<Duration>, std::to_underlying(Phase::terminated) + 1> phase_totals_{};
  std::atomic<clockid_t> cpu_clock_ = 0;
};

}  // namespace reactor
