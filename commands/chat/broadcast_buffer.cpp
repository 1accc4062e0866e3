#include "commands/chat/broadcast_buffer.h"

#include <cassert>

namespace commands::chat {

void BroadcastBuffer::append(std::string_view text) {
  while (!text.empty()) {
    const std::size_t offset = end_ % kBlockBytes;
    if (offset == 0) blocks_.push_back(reactor::Slice::allocate(kBlockBytes));
    const std::size_t copied_bytes = text.copy(blocks_.back().span().data() + offset, kBlockBytes - offset);
    text.remove_prefix(copied_bytes);
    end_ += copied_bytes;
  }
}

reactor::Slice BroadcastBuffer::get_slice(Position position) const {
  assert(position >= begin_ && position < end_);
  return blocks_[(position - begin_) / kBlockBytes].share(position % kBlockBytes, end_ - position);
}

void BroadcastBuffer::discard_before(Position position) {
  assert(position <= end_);
  for (; begin_ + kBlockBytes <= position; begin_ += kBlockBytes) blocks_.pop_front();
}

}  // namespace commands::chat
