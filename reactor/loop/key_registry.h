#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "reactor/base/task.h"
#include "reactor/loop/attachment.h"
#include "reactor/loop/selectable.h"
#include "reactor/stats/loop_stats.h"

namespace reactor {

using SelectorFactory = std::function<std::unique_ptr<Selector>()>;

// Owns a loop's selector and attachments, and dispatches each ready key to its Selectable. Only for the loop's thread.
class KeyRegistry : NonCopyable {
 public:
  static constexpr int kCancellationsBeforeReselect = 256;
  static constexpr int kPrematureSelectsBeforeRebuild = 512;

  KeyRegistry(SelectorFactory open_selector, Clock clock, LoopStats& stats);

  // Takes ownership of `attachment`. No events are reported until watch().
  SelectionKey add(std::unique_ptr<Attachment> attachment);
  // Adds the descriptor to the selector, or changes its interest set. `selectable` must live as long as the attachment.
  void watch(SelectionKey key, Selectable& selectable, Events interest);
  // Removes the descriptor from the selector. An event that was already selected is dropped.
  void unwatch(SelectionKey key);
  // Invalidates `key` and returns its attachment, which receives no further event. Call unwatch() first, unless
  // closing the descriptor is certain to remove it from the selector.
  std::unique_ptr<Attachment> cancel(SelectionKey key);
  // Returns null if `key` has been cancelled.
  Attachment* find(SelectionKey key) const;

  // Waits for up to `timeout` and returns the ready keys.
  std::span<const ReadyKey> select(Duration timeout);
  void sleep_for(Duration duration) { selector_->sleep_for(duration); }
  // Dispatches the keys that the last select() returned.
  void process_selected_keys();

  // Visits the attachments in at most `max_slot_count` slots from `first_slot`. `visitor` may call add() and cancel().
  void visit(Callback<void(Attachment&)> visitor, std::size_t first_slot = 0, std::size_t max_slot_count = SIZE_MAX);
  std::size_t slot_count() const { return slots_.size(); }
  // True while any attachment holds the loop open.
  bool has_open_channels() const { return open_channel_count_ > 0; }

 private:
  struct Slot {
    std::unique_ptr<Attachment> attachment;
    // Null unless the descriptor is in the selector.
    Selectable* selectable = nullptr;
    std::uint32_t generation = 1;
    Events interest = 0;
  };

  void process_key(const ReadyKey& ready_key);
  void rebuild_selector();

  SelectorFactory open_selector_;
  Clock clock_;
  LoopStats& stats_;
  std::unique_ptr<Selector> selector_;
  std::deque<Slot> slots_;
  std::vector<std::uint32_t> free_slots_;
  // The selected keys that have not been dispatched yet.
  std::span<const ReadyKey> ready_keys_;
  std::size_t open_channel_count_ = 0;
  // Since the last select().
  int cancelled_key_count_ = 0;
  // Consecutive selects that returned before their timeout with no keys, or with only cancelled keys.
  int premature_select_count_ = 0;
};

}  // namespace reactor
