#include "reactor/channel/channel.h"

namespace reactor {
namespace {

// Completes the promise behind Channel::close_future().
class CloseNotifier final : public Handler {
 public:
  explicit CloseNotifier(Promise<> promise) : promise_(std::move(promise)) {}

  ReadMode get_read_mode() const override { return ReadMode::discard; }
  void on_inactive(const Error* error) override { promise_.complete(error ? std::unexpected(*error) : Result<>()); }

 private:
  Promise<> promise_;
};

}  // namespace

Channel& Channel::open(std::unique_ptr<Channel> channel, const ChannelInitializer& initializer) {
  assert(channel);
  Channel& opened = *channel;
  opened.assert_in_event_loop();
  opened.key_ = opened.loop_.registry().add(std::move(channel));
  opened.run_guarded([&] {
    if (initializer) initializer(opened);
    if (opened.is_open_) opened.start();
  });
  if (opened.loop_.is_shutting_down()) opened.on_loop_shutdown();
  return opened;
}

void Channel::write(Payload payload) {
  assert_in_event_loop();
  run_guarded([&] {
    Handler* tail = is_open_ ? pipeline_.tail() : nullptr;
    if (tail) {
      tail->on_write(std::move(payload));
    } else {
      do_write(std::move(payload));
    }
  });
}

void Channel::shutdown_output() {
  assert_in_event_loop();
  if (!is_open_) return;
  run_guarded([this] {
    Handler* tail = pipeline_.tail();
    if (tail) {
      tail->on_shutdown_output();
    } else {
      do_shutdown_output();
    }
  });
}

void Channel::close(CloseMode mode, Duration stall_timeout) {
  assert_in_event_loop();
  if (!is_open_) return;
  if (mode == CloseMode::reset) return fail(Error("aborted", ECANCELED));
  run_guarded([&] {
    Handler* tail = pipeline_.tail();
    if (tail) {
      tail->on_close(mode, stall_timeout);
    } else {
      do_close(mode, stall_timeout);
    }
  });
}

Future<> Channel::close_future() {
  assert_in_event_loop();
  const Promise<> promise(loop_);
  add_last<CloseNotifier>(promise);
  return promise.future();
}

void Channel::fail(const Error& error) {
  assert_in_event_loop();
  close_now(error);
}

void Channel::set_stall_timeout(Duration /*timeout*/) { assert_in_event_loop(); }

void Channel::begin_deferred_close(Duration /*stall_timeout*/) { assert_in_event_loop(); }

void Channel::request_delivery_event() { assert_in_event_loop(); }

Delivery Channel::get_delivery() const {
  assert_in_event_loop();
  return Delivery::complete;
}

bool Channel::is_delivered() const {
  assert_in_event_loop();
  return get_delivery() == Delivery::complete;
}

void Channel::close_when_idle() {
  assert_in_event_loop();
  close(CloseMode::flush);
}

bool Channel::has_input() const {
  assert_in_event_loop();
  return false;
}

bool Channel::can_send() const {
  assert_in_event_loop();
  return is_open_;
}

ReadMode Channel::get_read_mode_for_writes() const {
  assert_in_event_loop();
  return ReadMode::copy;
}

ChannelStats Channel::get_stats() const {
  assert_in_event_loop();
  return {};
}

SocketAddress Channel::peer_address() const {
  assert_in_event_loop();
  return {};
}

SocketAddress Channel::local_address() const {
  assert_in_event_loop();
  return {};
}

void Channel::close_now(std::optional<Error> error) {
  if (!is_open_) return;
  before_close();
  is_open_ = false;
  if (is_above_high_water_mark_) loop_.stats().slow_readers.subtract();
  // The tail task owns the channel, and destroys it after on_inactive().
  loop_.execute_after_turn([this, self = loop_.registry().cancel(key_), error = std::move(error)]() mutable {
    pipeline_.fire_inactive(std::move(error));
  });
}

void Channel::set_above_high_water_mark(bool is_full) {
  if (is_above_high_water_mark_ == is_full || !is_open_) return;
  is_above_high_water_mark_ = is_full;
  if (is_full) {
    loop_.stats().slow_readers.add();
  } else {
    loop_.stats().slow_readers.subtract();
  }
  if (write_pause_count_ == 0) fire(&Handler::on_writability_changed);
}

void Channel::update_read_pause_count(bool is_paused) {
  assert(is_paused ? read_pause_count_ < UINT8_MAX : read_pause_count_ > 0);
  if (is_paused) {
    ++read_pause_count_;
  } else {
    --read_pause_count_;
  }
  if (is_open_) run_guarded([this] { update_interest(); });
}

void Channel::update_write_pause_count(bool is_paused) {
  assert(is_paused ? write_pause_count_ < UINT8_MAX : write_pause_count_ > 0);
  const bool was_writable = is_writable();
  if (is_paused) {
    ++write_pause_count_;
  } else {
    --write_pause_count_;
  }
  if (is_writable() != was_writable) run_guarded([this] { fire(&Handler::on_writability_changed); });
}

// A handler throws an Error to reject its peer. Any other exception is unexpected, so it is also reported to the loop.
void Channel::handle_exception() {
  try {
    throw;
  } catch (const Error& error) {
    fail(error);
  } catch (...) {
    const Error error = Error::from_current_exception();
    fail(error);
    loop_.report_exception(error);
  }
}

void Channel::on_loop_shutdown() {
  run_guarded([this] { pipeline_.head() ? fire(&Handler::on_loop_shutdown) : close_when_idle(); });
}

}  // namespace reactor
