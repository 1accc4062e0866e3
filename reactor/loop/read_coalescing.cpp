#include "reactor/loop/read_coalescing.h"

namespace reactor {
namespace {

constexpr std::uint64_t kWindowBytes = 32U << 20;
// The delay is the time in which 1/128 of a window arrives.
constexpr unsigned kDelaysPerWindow = 128;
// Do not coalesce if kWindowBytes take longer than this. It keeps the delay under 0.4 ms.
constexpr Duration kMaxBaselineDuration = std::chrono::milliseconds(48);
// A turn that transfers this much is already well batched, so no delay follows it.
constexpr std::uint64_t kFullTurnBytes = 4U << 20;
constexpr unsigned kCoalescingWindowsPerBaseline = 32;
// A pipelined datagram counts as this many bytes, so that one delay batches about 16 of them.
constexpr std::uint64_t kDatagramWeightBytes = 16U << 10;

}  // namespace

void ReadCoalescing::record_turn(Instant now, const IoCounters& turn_io) {
  const std::uint64_t turn_bytes =
      turn_io.bytes_in + turn_io.bytes_out + turn_io.pipelined_datagrams * kDatagramWeightBytes;
  window_.byte_count += turn_bytes;
  ++window_.turn_count;
  const Duration elapsed = now - window_.start_time;
  const bool is_window_full = window_.byte_count >= kWindowBytes;

  if (turn_io.latency_sensitive_reads > 0) {
    remaining_window_count_ = 0;
    window_ = {.start_time = now};
  } else if (is_coalescing() && (is_window_full || elapsed > window_timeout_)) {
    finish_coalescing_window(is_window_full);
    window_ = {.start_time = now};
  } else if (is_window_full) {
    finish_baseline_window(elapsed);
    window_ = {.start_time = now};
  }
  is_delay_due_ = is_coalescing() && turn_bytes > 0 && turn_bytes < kFullTurnBytes;
}

void ReadCoalescing::finish_baseline_window(Duration elapsed) {
  if (elapsed > kMaxBaselineDuration || window_.turn_count <= kDelaysPerWindow || !backoff_.try_attempt()) return;
  remaining_window_count_ = kCoalescingWindowsPerBaseline;
  delay_ = elapsed / kDelaysPerWindow;
  window_timeout_ = elapsed + elapsed / 8;
}

void ReadCoalescing::finish_coalescing_window(bool met_baseline) {
  backoff_.record_result(met_baseline);
  remaining_window_count_ = met_baseline ? remaining_window_count_ - 1 : 0;
}

}  // namespace reactor
