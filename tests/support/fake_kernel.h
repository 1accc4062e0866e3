#pragma once

#include <deque>
#include <functional>

#include "reactor/channel/stream_channel.h"
#include "tests/support/fake_clock.h"
#include "tests/support/fake_descriptor.h"

namespace support {

// A fake of epoll, the clock and the descriptor table. It must outlive the loop that uses it.
class FakeKernel : reactor::NonCopyable {
 public:
  FakeKernel() { FakeClock::reset(); }

  // Returns `options` with this kernel's selector and clock.
  reactor::LoopOptions make_loop_options(reactor::LoopOptions options = {});
  // Allocates the lowest free descriptor number, as the real kernel does.
  FakeDescriptor& add_descriptor(FakeDescriptor::Kind kind = FakeDescriptor::Kind::connection);

  // Called in each select with the time for which it may block, which is zero if a descriptor is ready.
  std::function<void(reactor::Duration)> on_select = [](reactor::Duration timeout) {
    if (timeout != reactor::kForever) FakeClock::advance(timeout);
  };
  bool fails_to_open_selector = false;

  // The loop's calls so far.
  reactor::Duration last_timeout{};
  std::size_t select_count = 0;
  std::size_t sleep_count = 0;
  std::size_t open_selector_count = 0;

 private:
  class Selector;

  FakeDescriptor* find_descriptor(int fd);

  std::deque<FakeDescriptor> descriptors_;
};

// Opens a StreamChannel on `descriptor`.
reactor::Channel& open_channel(reactor::EventLoop& loop, FakeDescriptor& descriptor,
                               const reactor::ChannelInitializer& initializer = {});

}  // namespace support
