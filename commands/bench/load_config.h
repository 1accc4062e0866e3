#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "reactor/base/clock.h"

namespace commands::bench {

enum class Mode {
  roundtrip,  // Each connection keeps one message in flight.
  stream,     // Sends and verifies the echo as fast as possible.
  sink,       // Only sends.
};

// The load to generate.
struct LoadConfig {
  Mode mode = Mode::roundtrip;
  std::size_t connection_count = 1;
  std::size_t message_bytes = 0;
  reactor::Duration duration = std::chrono::seconds(5);
  // Round trips per second, summed over all connections. 0 means unlimited.
  std::uint64_t rate = 0;
  bool uses_datagrams = false;
};

}  // namespace commands::bench
