#include "commands/transfer/protocol/range_buffer.h"

#include <algorithm>
#include <cassert>
#include <iterator>
#include <string_view>
#include <utility>

namespace commands::transfer {

using reactor::Slice;

void RangeBuffer::insert(std::uint64_t offset, Slice data) {
  const std::uint64_t end_offset = offset + data.size();
  for (std::uint64_t position = std::max(offset, min_offset_); position < end_offset;) {
    const auto next = ranges_.upper_bound(position);
    if (next != ranges_.begin()) {
      const auto& [previous_offset, previous_data] = *std::prev(next);
      position = std::max(position, previous_offset + previous_data.size());
    }
    const std::uint64_t gap_end = next == ranges_.end() ? end_offset : std::min(next->first, end_offset);
    if (position == offset && gap_end == end_offset) return insert_into_gap(offset, std::move(data));
    if (position >= gap_end) continue;
    // A copy, because a small piece would retain the whole buffer.
    insert_into_gap(position, Slice::copy_of(data.view().substr(position - offset, gap_end - position)));
    position = gap_end;
  }
}

void RangeBuffer::insert_into_gap(std::uint64_t offset, Slice data) {
  byte_count_ += data.size();
  const auto next = ranges_.lower_bound(offset);
  if (next != ranges_.begin() && data.size() <= kMaxJoinedPieceBytes) {
    auto& [previous_offset, previous_data] = *std::prev(next);
    const std::size_t joined_bytes = previous_data.size() + data.size();
    if (previous_offset + previous_data.size() == offset && joined_bytes <= kMaxJoinedRangeBytes) {
      if (previous_data.try_append(data.view())) return;
      // Capacities are powers of two, so a range is copied only a few times as it grows.
      Slice joined = Slice::allocate(joined_bytes);
      joined.truncate(0);
      joined.try_append(previous_data.view());
      joined.try_append(data.view());
      previous_data = std::move(joined);
      return;
    }
  }
  ranges_.emplace_hint(next, offset, std::move(data));
}

RangeBuffer::Range RangeBuffer::take_front(std::size_t max_bytes) {
  assert(!empty() && max_bytes > 0);
  auto node = ranges_.extract(ranges_.begin());
  Range range{node.key(), node.mapped().share(0, max_bytes)};
  byte_count_ -= range.data.size();
  node.key() += range.data.size();
  node.mapped().remove_prefix(range.data.size());
  if (!node.mapped().empty()) ranges_.insert(ranges_.begin(), std::move(node));
  return range;
}

void RangeBuffer::discard_before(std::uint64_t offset) {
  min_offset_ = std::max(min_offset_, offset);
  while (!empty() && get_front_offset() < offset) take_front(offset - get_front_offset());
}

}  // namespace commands::transfer
