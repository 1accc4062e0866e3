#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string_view>

#include "commands/transfer/protocol/checksum.h"

namespace commands::transfer {

// Hashes a prefix of a stream, and keeps the checksum's state at evenly spaced offsets and at the prefix's end. Both
// sides build one to find how much of FILE.part matches the source, and then continue from the state at that offset, so
// neither reads the prefix twice.
class CheckpointList {
 public:
  static constexpr std::uint64_t kMaxCheckpointCount = 1024;
  static constexpr std::uint64_t kMinIntervalBytes = 64 * 1024;

  explicit CheckpointList(std::uint64_t prefix_bytes);

  // Ignores bytes past the prefix.
  void append(std::string_view bytes);
  std::uint64_t prefix_bytes() const { return prefix_bytes_; }
  // How many checkpoints the whole prefix has.
  std::size_t get_total_count() const;
  // The checkpoints that have been reached. The size() of each is its offset.
  const std::deque<Checksum>& checkpoints() const { return checkpoints_; }

 private:
  std::uint64_t prefix_bytes_;
  std::uint64_t interval_bytes_;
  Checksum checksum_;
  std::deque<Checksum> checkpoints_;
};

}  // namespace commands::transfer
