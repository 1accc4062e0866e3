#pragma once

#include <concepts>

#include "reactor/channel/channel.h"

namespace reactor {

// A weak reference to a channel, made of its loop and its SelectionKey. Closing the channel invalidates the key, so a
// stale handle never needs to be cleared. Use it only on the loop's thread, and only while the loop exists.
template <std::derived_from<Channel> ChannelType = Channel>
class ChannelHandle {
 public:
  ChannelHandle() = default;
  ChannelHandle(ChannelType& channel) : loop_(&channel.loop()), key_(channel.key()) {}

  // Returns null as soon as is_open() is false, which is before on_inactive().
  ChannelType* get() const { return loop_ ? static_cast<ChannelType*>(loop_->registry().find(key_)) : nullptr; }

 private:
  EventLoop* loop_ = nullptr;
  SelectionKey key_;
};

}  // namespace reactor
