#include "reactor/channel/pipeline.h"

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <utility>

#include "reactor/channel/channel.h"

namespace reactor {

void Pipeline::insert(Channel& channel, std::unique_ptr<Handler> handler, Handler* previous) {
  channel.assert_in_event_loop();
  assert(&channel.pipeline() == this);
  assert(handler && !handler->channel_);
  assert(!previous || previous->channel_ == &channel);
  Handler& added = *handler;
  added.channel_ = &channel;
  added.previous_ = previous;
  added.next_ = std::exchange(previous ? previous->next_ : first_, std::move(handler));
  if (added.next_) added.next_->previous_ = &added;
  added.on_added();
}

void Pipeline::append(Channel& channel, std::unique_ptr<Handler> handler) {
  // Appends after removed handlers too, because one of them may still be forwarding an event.
  Handler* last = first_.get();
  while (last && last->next_) last = last->next_.get();
  insert(channel, std::move(handler), last);
}

void Pipeline::erase(Handler& handler) {
  assert(handler.is_removed_ && &handler.channel().pipeline() == this);
  if (handler.next_) handler.next_->previous_ = handler.previous_;
  std::unique_ptr<Handler>& link = handler.previous_ ? handler.previous_->next_ : first_;
  assert(link.get() == &handler);
  link = std::move(handler.next_);
}

Handler* Pipeline::head() const { return first_ && first_->is_removed_ ? first_->next() : first_.get(); }

Handler* Pipeline::tail() const {
  Handler* last = nullptr;
  for (Handler* handler = head(); handler; handler = handler->next()) last = handler;
  return last;
}

ReadMode Pipeline::get_read_mode() const {
  ReadMode read_mode = ReadMode::discard;
  for (Handler* handler = head(); handler; handler = handler->next())
    read_mode = std::max(read_mode, handler->get_read_mode());
  return read_mode;
}

std::size_t Pipeline::get_read_limit() const {
  std::size_t limit_bytes = SIZE_MAX;
  for (Handler* handler = head(); handler; handler = handler->next()) {
    limit_bytes = std::min(limit_bytes, handler->get_read_limit());
  }
  return limit_bytes;
}

std::size_t Pipeline::get_queued_output_bytes() const {
  std::size_t queued_bytes = 0;
  for (Handler* handler = head(); handler; handler = handler->next())
    queued_bytes += handler->get_queued_output_bytes();
  return queued_bytes;
}

bool Pipeline::inspects_writes() const { return is_true_for_any_handler(&Handler::inspects_writes); }
bool Pipeline::is_delivery_pending() const { return is_true_for_any_handler(&Handler::is_delivery_pending); }
bool Pipeline::is_throttled() const { return is_true_for_any_handler(&Handler::is_throttled); }

bool Pipeline::is_true_for_any_handler(bool (Handler::*predicate)() const) const {
  for (Handler* handler = head(); handler; handler = handler->next()) {
    if ((handler->*predicate)()) return true;
  }
  return false;
}

void Pipeline::fire_output_failed(const Error& error) const {
  for (Handler* handler = head(); handler; handler = handler->next()) {
    handler->channel().run_guarded([&] { handler->on_output_failed(error); });
  }
}

void Pipeline::fire_inactive(std::optional<Error> error) const {
  for (Handler* handler = head(); handler; handler = handler->next()) {
    try {
      handler->translate_close_error(error);
      handler->on_inactive(error ? &*error : nullptr);
    } catch (...) {
      handler->loop().report_exception(Error::from_current_exception());
    }
  }
}

}  // namespace reactor
