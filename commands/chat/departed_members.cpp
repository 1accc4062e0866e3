#include "commands/chat/departed_members.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "commands/chat/member.h"

namespace commands::chat {

Member* DepartedMembers::take_largest_over_limit(BroadcastBuffer::Position buffer_end) {
  // The total grows no faster than the buffer, so it can exceed the limit by at most this much between checks.
  constexpr std::size_t kCheckIntervalBytes = 1U << 20;
  if (buffer_end - checked_position_ < kCheckIntervalBytes) return nullptr;
  if (compute_retained_bytes() <= max_retained_bytes_) {
    checked_position_ = buffer_end;
    return nullptr;
  }
  Member* largest = std::ranges::max(std::views::keys(end_positions_), {}, &Member::get_queued_bytes);
  remove(*largest);
  return largest;
}

// Models each queue as the last bytes of the buffer before its member left. Members that left together share those
// bytes, so the total is the size of the union of the ranges.
std::size_t DepartedMembers::compute_retained_bytes() const {
  std::vector<std::pair<BroadcastBuffer::Position, BroadcastBuffer::Position>> ranges;
  for (const auto& [member, end] : end_positions_) {
    ranges.emplace_back(end - std::min(end, member->get_queued_bytes()), end);
  }
  std::ranges::sort(ranges);
  std::size_t retained_bytes = 0;
  BroadcastBuffer::Position covered_end = 0;
  for (const auto& [begin, end] : ranges) {
    retained_bytes += std::max(end, covered_end) - std::max(begin, covered_end);
    covered_end = std::max(end, covered_end);
  }
  return retained_bytes;
}

}  // namespace commands::chat
