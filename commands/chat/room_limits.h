#pragma once

#include <cstddef>

namespace commands::chat {

// The room-wide memory limits.
struct RoomLimits {
  // The messages replayed to a new member (--history).
  std::size_t history_count = 0;
  // Above this size the oldest messages are dropped from the history, regardless of history_count.
  std::size_t history_bytes = 64U << 20;
  // The replies and private messages queued for all members. Above it, the member that has the most is reset.
  std::size_t private_bytes = 256U << 20;
  // The broadcast data that departed members retain. Above it, the one with the largest send queue is reset.
  std::size_t departed_bytes = 256U << 20;
};

}  // namespace commands::chat
