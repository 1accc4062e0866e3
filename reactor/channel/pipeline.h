#pragma once

#include <memory>
#include <optional>

#include "reactor/channel/handler.h"

namespace reactor {

// Owns a channel's handlers, as an intrusive doubly linked list. Only for the channel's loop thread.
class Pipeline {
 public:
  // Inserts `handler` after `previous`, or at the head if `previous` is null, and calls on_added().
  void insert(Channel& channel, std::unique_ptr<Handler> handler, Handler* previous);
  void append(Channel& channel, std::unique_ptr<Handler> handler);
  // Unlinks and destroys a handler, at the end of the turn in which it called Handler::remove().
  void erase(Handler& handler);

  // These skip removed handlers, and return null if there are no others.
  Handler* head() const;
  Handler* tail() const;

  // The most expensive mode that any handler requires.
  ReadMode get_read_mode() const;
  // The smallest limit of any handler.
  std::size_t get_read_limit() const;
  // The sum over all handlers.
  std::size_t get_queued_output_bytes() const;
  // These are true if they are true for any handler.
  bool inspects_writes() const;
  bool is_delivery_pending() const;
  bool is_throttled() const;

  // Returns the first handler of type HandlerType, or null.
  template <class HandlerType>
  HandlerType* find() const {
    for (Handler* handler = head(); handler; handler = handler->next()) {
      if (auto* found = dynamic_cast<HandlerType*>(handler)) return found;
    }
    return nullptr;
  }

  // These call every handler, from the head to the tail, even if one throws.
  void fire_output_failed(const Error& error) const;
  void fire_inactive(std::optional<Error> error) const;

 private:
  bool is_true_for_any_handler(bool (Handler::*predicate)() const) const;

  std::unique_ptr<Handler> first_;
};

}  // namespace reactor
