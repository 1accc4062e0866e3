#pragma once

#include <map>

#include "commands/chat/broadcast_buffer.h"

namespace commands::chat {

class Member;

// Members that have left the room and are still flushing their send queues. Those queues retain blocks that the
// BroadcastBuffer has discarded, and this class bounds their total size.
class DepartedMembers {
 public:
  explicit DepartedMembers(std::size_t max_retained_bytes) : max_retained_bytes_(max_retained_bytes) {}

  void add(Member& member, BroadcastBuffer::Position buffer_end) { end_positions_[&member] = buffer_end; }
  void remove(Member& member) { end_positions_.erase(&member); }
  // If the total exceeds max_retained_bytes, removes and returns the member with the largest queue. Otherwise null.
  Member* take_largest_over_limit(BroadcastBuffer::Position buffer_end);

 private:
  std::size_t compute_retained_bytes() const;

  std::size_t max_retained_bytes_;
  // The end of the buffer when each member left.
  std::map<Member*, BroadcastBuffer::Position> end_positions_;
  // The end of the buffer when the total was last found within the limit.
  BroadcastBuffer::Position checked_position_ = 0;
};

}  // namespace commands::chat
