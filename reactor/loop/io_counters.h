#pragma once

#include <cstdint>

namespace reactor {

// The I/O counters that SelectStrategy classifies traffic by. LoopStats describes each of them.
struct IoCounters {
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
  std::uint64_t latency_sensitive_reads = 0;
  std::uint64_t pipelined_datagrams = 0;

  IoCounters operator-(const IoCounters& earlier) const {
    return {bytes_in - earlier.bytes_in, bytes_out - earlier.bytes_out,
            latency_sensitive_reads - earlier.latency_sensitive_reads,
            pipelined_datagrams - earlier.pipelined_datagrams};
  }
};

}  // namespace reactor
