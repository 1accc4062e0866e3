#include "commands/chat/member_send_queue.h"

#include <algorithm>
#include <cassert>

namespace commands::chat {
namespace {

using reactor::Slice;

constexpr std::size_t kMaxRetainedSkippedBytes = 4U << 20;

}  // namespace

void MemberSendQueue::subscribe(const BroadcastBuffer& buffer) {
  assert(!buffer_);
  buffer_ = &buffer;
  position_ = buffer.end();
}

void MemberSendQueue::unsubscribe() {
  if (buffer_) push_buffer_until(buffer_->end());
  buffer_ = nullptr;
}

void MemberSendQueue::push_private(Slice text) {
  if (buffer_) push_buffer_until(buffer_->end());
  private_bytes_ += text.size();
  push_slice(std::move(text));
}

void MemberSendQueue::skip_last(std::size_t byte_count) {
  assert(buffer_ && byte_count <= buffer_->end() - position_);
  push_buffer_until(buffer_->end() - byte_count);
  position_ = buffer_->end();
  skipped_bytes_ = slices_.empty() ? 0 : skipped_bytes_ + byte_count;
  if (skipped_bytes_ >= kMaxRetainedSkippedBytes) unshare_slices();
}

Slice MemberSendQueue::pop_slice() {
  assert(!empty());
  if (slices_.empty()) {
    Slice slice = buffer_->get_slice(position_);
    position_ += slice.size();
    return slice;
  }
  Slice slice = std::move(slices_.front());
  slices_.pop_front();
  slice_bytes_ -= slice.size();
  exempt_bytes_ -= std::min(exempt_bytes_, slice.size());
  private_bytes_ = std::min(private_bytes_, slice_bytes_);
  if (slices_.empty()) skipped_bytes_ = 0;
  return slice;
}

void MemberSendQueue::exempt_from_lag() {
  assert(size() == slice_bytes_);
  exempt_bytes_ = size();
  private_bytes_ = 0;
}

void MemberSendQueue::push_buffer_until(BroadcastBuffer::Position end) {
  while (position_ < end) {
    Slice slice = buffer_->get_slice(position_);
    slice.truncate(end - position_);
    position_ += slice.size();
    push_slice(std::move(slice));
  }
}

void MemberSendQueue::push_slice(Slice slice) {
  slice_bytes_ += slice.size();
  if (slices_.empty() || !slices_.back().try_append(slice.view())) slices_.push_back(std::move(slice));
}

// Without this copy, a member that sends and never reads could retain a whole block for each short queued line.
void MemberSendQueue::unshare_slices() {
  for (Slice& slice : slices_) slice = Slice::copy_of(slice.view());
  private_bytes_ = slice_bytes_;
  skipped_bytes_ = 0;
}

}  // namespace commands::chat
