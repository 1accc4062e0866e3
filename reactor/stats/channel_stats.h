#pragma once

#include <cstdint>
#include <optional>

#include "reactor/base/clock.h"
#include "reactor/base/socket_address.h"

namespace reactor {

// The byte counts of one channel.
struct ChannelStats {
  // Bytes that the peer has acknowledged. If the kernel does not report that, returns `bytes_out`, which measures
  // progress but does not prove delivery.
  std::uint64_t get_acknowledged_bytes() const { return bytes_out - unacknowledged_bytes.value_or(0); }

  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
  std::size_t queued_bytes = 0;
  // Null if the kernel does not report it.
  std::optional<std::size_t> unacknowledged_bytes = 0;
  // Bytes that were written but discarded because the channel had failed. Saturates at 65535.
  std::size_t dropped_bytes = 0;
};

// One entry in a loop's connection list.
struct ConnectionSnapshot {
  SocketAddress peer;
  Instant open_time;
  ChannelStats stats;
  std::optional<Duration> round_trip_time = std::nullopt;
};

}  // namespace reactor
