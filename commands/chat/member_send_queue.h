#pragma once

#include <list>

#include "commands/chat/broadcast_buffer.h"

namespace commands::chat {

// One member's unsent output: a list of slices, followed by the BroadcastBuffer from position() on.
//
// The list is usually empty, so a broadcast costs no memory per member. Where the member's output diverges from the
// buffer (a private line is inserted, or its own line is skipped), the preceding range moves into the list. Those
// slices still share the buffer's blocks.
class MemberSendQueue {
 public:
  // Queues all that is appended to `buffer` from here on.
  void subscribe(const BroadcastBuffer& buffer);
  // Keeps what is already queued, and ignores later appends.
  void unsubscribe();

  // Queues `text` for this member only, after the buffer's current content.
  void push_private(reactor::Slice text);
  // Omits the last `byte_count` bytes of the buffer, which are the member's own line.
  void skip_last(std::size_t byte_count);
  // Removes and returns the next contiguous bytes. Requires !empty().
  reactor::Slice pop_slice();

  // Excludes all queued bytes, such as replayed history, from get_lag_bytes() and private_bytes().
  void exempt_from_lag();
  // How far the member is behind the room.
  std::size_t get_lag_bytes() const { return size() - exempt_bytes_; }
  // An upper bound on the queued bytes that no other member shares.
  std::size_t private_bytes() const { return private_bytes_; }

  std::size_t size() const { return slice_bytes_ + (buffer_ ? buffer_->end() - position_ : 0); }
  bool empty() const { return size() == 0; }
  // The buffer may discard everything before this position.
  BroadcastBuffer::Position position() const { return position_; }

 private:
  void push_buffer_until(BroadcastBuffer::Position end);
  void push_slice(reactor::Slice slice);
  void unshare_slices();

  // Null unless subscribed.
  const BroadcastBuffer* buffer_ = nullptr;
  BroadcastBuffer::Position position_ = 0;
  std::list<reactor::Slice> slices_;
  std::size_t slice_bytes_ = 0;
  // Both are included in slice_bytes_.
  std::size_t exempt_bytes_ = 0;
  std::size_t private_bytes_ = 0;
  // The skipped lines that may lie in blocks which slices_ keeps alive.
  std::size_t skipped_bytes_ = 0;
};

}  // namespace commands::chat
