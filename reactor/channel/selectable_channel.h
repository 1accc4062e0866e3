#pragma once

#include "reactor/channel/channel.h"
#include "reactor/loop/selectable.h"

namespace reactor {

// A channel with exactly one descriptor, which it registers under its own key.
class SelectableChannel : public Channel, protected Selectable {
 protected:
  using Channel::Channel;

  // Adds fd() to the selector, or changes its interest set. The channel must be open.
  void watch(Events interest) { loop().registry().watch(key(), *this, interest); }
  void unwatch() { loop().registry().unwatch(key()); }
};

}  // namespace reactor
