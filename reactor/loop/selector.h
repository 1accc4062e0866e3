#pragma once

#include <cstdint>
#include <span>
#include <thread>

#include "reactor/base/clock.h"
#include "reactor/base/non_copyable.h"

namespace reactor {

// A bit set of readiness events.
using Events = std::uint8_t;
inline constexpr Events kReadable = 1;
inline constexpr Events kWritable = 2;
// EPOLLERR or EPOLLHUP. Reported regardless of the interest set. Unread input may remain.
inline constexpr Events kHangup = 4;

// Identifies one attachment in a KeyRegistry. Cancelling a key increments its slot's generation, so a stale key never
// refers to the slot's next attachment.
struct SelectionKey {
  std::uint32_t slot = 0;
  std::uint32_t generation = 0;

  bool operator==(const SelectionKey&) const = default;
};

// One result of a select.
struct ReadyKey {
  SelectionKey key;
  Events events = 0;
};

// A level-triggered I/O multiplexer. Tests substitute a fake.
class Selector : NonCopyable {
 public:
  virtual ~Selector() = default;

  virtual void add(int fd, SelectionKey key, Events interest) = 0;
  virtual void modify(int fd, SelectionKey key, Events interest) = 0;
  virtual void remove(int fd) = 0;
  // May return before `timeout` with no keys. The result is valid until the next call.
  virtual std::span<const ReadyKey> select(Duration timeout) = 0;
  // Sleeps for the whole `duration`, even if descriptors become ready.
  virtual void sleep_for(Duration duration) { std::this_thread::sleep_for(duration); }
};

}  // namespace reactor
