#pragma once

#include <cstdint>

namespace reactor {

// How Channel::close() treats undelivered output. While output is flushed, input is read and discarded.
enum class CloseMode : std::uint8_t {
  // Delivers what was written, then closes normally. Only this mode tells the peer that the stream is complete.
  flush,
  // Delivers what was written, then resets. A half-close that is still queued is not sent.
  flush_then_reset,
  // Resets immediately, and discards undelivered output.
  reset,
};

}  // namespace reactor
