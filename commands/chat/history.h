#pragma once

#include <deque>
#include <string_view>

#include "commands/chat/broadcast_buffer.h"
#include "commands/chat/member_send_queue.h"

namespace commands::chat {

// The most recent messages of a room, bounded by count and by size. They are replayed to each new member.
class History {
 public:
  History(std::size_t max_message_count, std::size_t max_bytes)
      : max_message_count_(max_message_count), max_bytes_(max_bytes) {}

  std::size_t size_bytes() const { return buffer_.end() - get_begin_position(); }

  void append(std::string_view message) {
    if (max_message_count_ == 0) return;
    message_positions_.push_back(buffer_.end());
    buffer_.append(message);
    while (message_positions_.size() > max_message_count_ || size_bytes() > max_bytes_) message_positions_.pop_front();
    buffer_.discard_before(get_begin_position());
  }

  void replay_into(MemberSendQueue& queue) const {
    for (BroadcastBuffer::Position position = get_begin_position(); position < buffer_.end();) {
      reactor::Slice slice = buffer_.get_slice(position);
      position += slice.size();
      queue.push_private(std::move(slice));
    }
  }

 private:
  BroadcastBuffer::Position get_begin_position() const {
    return message_positions_.empty() ? buffer_.end() : message_positions_.front();
  }

  std::size_t max_message_count_;
  std::size_t max_bytes_;
  BroadcastBuffer buffer_;
  std::deque<BroadcastBuffer::Position> message_positions_;
};

}  // namespace commands::chat
