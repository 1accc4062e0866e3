#include "reactor/loop/select_strategy.h"

#include <utility>

namespace reactor {

SelectStrategy::Decision SelectStrategy::decide_action() {
  if (const Duration delay = read_coalescing_.get_delay(); delay > Duration::zero()) return {Action::coalesce, delay};
  if (const Duration duration = busy_poll_.decide_poll_duration(); duration > Duration::zero()) {
    return {Action::busy_poll, duration};
  }
  return {Action::block};
}

void SelectStrategy::record_turn(Instant now, const LoopStats& stats) {
  const IoCounters totals{.bytes_in = stats.bytes_in.get(),
                          .bytes_out = stats.bytes_out.get(),
                          .latency_sensitive_reads = stats.latency_sensitive_reads.get(),
                          .pipelined_datagrams = stats.pipelined_datagrams.get()};
  const IoCounters turn_io = totals - std::exchange(previous_totals_, totals);
  busy_poll_.record_turn(turn_io);
  if (is_coalescing_enabled_) read_coalescing_.record_turn(now, turn_io);
}

}  // namespace reactor
