#include "reactor/loop/key_registry.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace reactor {

KeyRegistry::KeyRegistry(SelectorFactory open_selector, Clock clock, LoopStats& stats)
    : open_selector_(std::move(open_selector)), clock_(clock), stats_(stats), selector_(open_selector_()) {}

SelectionKey KeyRegistry::add(std::unique_ptr<Attachment> attachment) {
  assert(attachment);
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
    slots_.emplace_back();
  }
  const std::uint32_t index = free_slots_.back();
  free_slots_.pop_back();
  if (attachment->holds_loop_open()) ++open_channel_count_;
  Slot& slot = slots_[index];
  assert(!slot.attachment && !slot.selectable);
  slot.attachment = std::move(attachment);
  return {index, slot.generation};
}

void KeyRegistry::watch(SelectionKey key, Selectable& selectable, Events interest) {
  assert(find(key));
  Slot& slot = slots_[key.slot];
  assert(!slot.selectable || slot.selectable == &selectable);
  if (!slot.selectable) {
    selector_->add(selectable.fd(), key, interest);
  } else if (slot.interest != interest) {
    selector_->modify(selectable.fd(), key, interest);
  }
  slot.selectable = &selectable;
  slot.interest = interest;
}

void KeyRegistry::unwatch(SelectionKey key) {
  assert(find(key));
  Slot& slot = slots_[key.slot];
  if (slot.selectable) selector_->remove(std::exchange(slot.selectable, nullptr)->fd());
}

std::unique_ptr<Attachment> KeyRegistry::cancel(SelectionKey key) {
  assert(find(key));
  Slot& slot = slots_[key.slot];
  if (slot.attachment->holds_loop_open()) {
    assert(open_channel_count_ > 0);
    --open_channel_count_;
  }
  ++slot.generation;
  slot.selectable = nullptr;
  free_slots_.push_back(key.slot);
  ++cancelled_key_count_;
  return std::move(slot.attachment);
}

Attachment* KeyRegistry::find(SelectionKey key) const {
  if (key.slot >= slots_.size()) return nullptr;
  const Slot& slot = slots_[key.slot];
  return slot.generation == key.generation ? slot.attachment.get() : nullptr;
}

std::span<const ReadyKey> KeyRegistry::select(Duration timeout) {
  if (premature_select_count_ >= kPrematureSelectsBeforeRebuild) rebuild_selector();
  const bool has_finite_timeout = timeout != Duration::zero() && timeout != kForever;
  const Instant start_time = has_finite_timeout ? clock_() : Instant{};
  ready_keys_ = selector_->select(timeout);
  cancelled_key_count_ = 0;

  const bool has_valid_key =
      std::ranges::any_of(ready_keys_, [this](const ReadyKey& ready_key) { return find(ready_key.key); });
  if (has_valid_key || (ready_keys_.empty() && has_finite_timeout && clock_() - start_time >= timeout)) {
    premature_select_count_ = 0;
  } else if (!ready_keys_.empty() || timeout != Duration::zero()) {
    ++premature_select_count_;
  }
  return ready_keys_;
}

void KeyRegistry::process_selected_keys() {
  bool has_reselected = false;
  while (!ready_keys_.empty()) {
    const ReadyKey ready_key = ready_keys_.front();
    ready_keys_ = ready_keys_.subspan(1);
    process_key(ready_key);
    // After this many cancellations `ready_keys_` is mostly stale, so select again. Do so at most once per turn, or
    // connection churn would starve the tasks.
    if (cancelled_key_count_ >= kCancellationsBeforeReselect && !std::exchange(has_reselected, true)) {
      select(Duration::zero());
    }
  }
}

void KeyRegistry::process_key(const ReadyKey& ready_key) {
  Attachment* attachment = find(ready_key.key);
  Selectable* selectable = attachment ? slots_[ready_key.key.slot].selectable : nullptr;
  if (!selectable) return;
  stats_.events.add();
  try {
    selectable->on_ready(ready_key.events);
  } catch (...) {
    attachment->handle_exception();
  }
}

void KeyRegistry::visit(Callback<void(Attachment&)> visitor, std::size_t first_slot, std::size_t max_slot_count) {
  for (std::size_t index = first_slot; index < slots_.size() && index - first_slot < max_slot_count; ++index) {
    if (Attachment* attachment = slots_[index].attachment.get()) visitor(*attachment);
  }
}

// A descriptor that is closed while a duplicate remains open stays in the epoll set and cannot be removed, which makes
// the loop spin. The only remedy is a new selector.
void KeyRegistry::rebuild_selector() {
  premature_select_count_ = 0;
  try {
    std::unique_ptr<Selector> new_selector = open_selector_();
    for (std::uint32_t index = 0; index < slots_.size(); ++index) {
      const Slot& slot = slots_[index];
      if (slot.selectable) new_selector->add(slot.selectable->fd(), {index, slot.generation}, slot.interest);
    }
    selector_ = std::move(new_selector);
    stats_.selector_rebuilds.add();
  } catch (const std::exception&) {
    // The old selector spins but still works. The rebuild is retried after another kPrematureSelectsBeforeRebuild.
  }
}

}  // namespace reactor
