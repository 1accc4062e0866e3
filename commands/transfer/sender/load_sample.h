#pragma once

#include <algorithm>
#include <cstdint>

#include "reactor/base/clock.h"

namespace commands::transfer {

// What a sender did in one interval, and what it waited for. The tuners decide from these.
struct LoadSample {
  LoadSample& operator+=(const LoadSample& other) {
    duration += other.duration;
    network_wait_time += other.network_wait_time;
    compression_wait_time += other.compression_wait_time;
    compression_time += other.compression_time;
    sent_source_bytes += other.sent_source_bytes;
    skipped_source_bytes += other.skipped_source_bytes;
    acknowledged_wire_bytes += other.acknowledged_wire_bytes;
    return *this;
  }

  // Never zero.
  double get_seconds() const { return reactor::to_seconds(std::max(duration, reactor::Duration(1))); }
  double get_rate(std::uint64_t byte_count) const { return static_cast<double>(byte_count) / get_seconds(); }
  double get_fraction(reactor::Duration time) const { return reactor::to_seconds(time) / get_seconds(); }
  bool is_network_limited() const { return 2 * network_wait_time >= duration; }

  reactor::Duration duration{};
  // No stream was writable.
  reactor::Duration network_wait_time{};
  // A stream was writable, but the next chunk was still being compressed.
  reactor::Duration compression_wait_time{};
  // The sum over all threads.
  reactor::Duration compression_time{};
  // Source bytes are counted before compression, and wire bytes after it.
  std::uint64_t sent_source_bytes = 0;
  // Sent uncompressed because compression was behind.
  std::uint64_t skipped_source_bytes = 0;
  std::uint64_t acknowledged_wire_bytes = 0;
};

}  // namespace commands::transfer
