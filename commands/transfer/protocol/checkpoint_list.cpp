#include "commands/transfer/protocol/checkpoint_list.h"

#include <algorithm>

namespace commands::transfer {
namespace {

std::uint64_t divide_rounding_up(std::uint64_t dividend, std::uint64_t divisor) {
  return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

}  // namespace

CheckpointList::CheckpointList(std::uint64_t prefix_bytes)
    : prefix_bytes_(prefix_bytes),
      interval_bytes_(std::max(divide_rounding_up(prefix_bytes, kMaxCheckpointCount), kMinIntervalBytes)) {}

std::size_t CheckpointList::get_total_count() const { return divide_rounding_up(prefix_bytes_, interval_bytes_); }

void CheckpointList::append(std::string_view bytes) {
  while (!bytes.empty() && checksum_.size() < prefix_bytes_) {
    const std::uint64_t next_offset = std::min((checkpoints_.size() + 1) * interval_bytes_, prefix_bytes_);
    const std::string_view piece = bytes.substr(0, next_offset - checksum_.size());
    checksum_.append(piece);
    bytes.remove_prefix(piece.size());
    if (checksum_.size() == next_offset) checkpoints_.push_back(checksum_);
  }
}

}  // namespace commands::transfer
