#include "reactor/channel/handler.h"

#include <cstdint>
#include <utility>

#include "reactor/channel/channel.h"

namespace reactor {

Handler::~Handler() = default;

void Handler::assert_in_event_loop() const {
  if (channel_) channel_->assert_in_event_loop();
}

ReadMode Handler::get_read_mode() const {
  assert_in_event_loop();
  return ReadMode::copy;
}

std::size_t Handler::get_read_limit() const {
  assert_in_event_loop();
  return SIZE_MAX;
}

bool Handler::inspects_writes() const {
  assert_in_event_loop();
  return false;
}

std::size_t Handler::get_queued_output_bytes() const {
  assert_in_event_loop();
  return 0;
}

bool Handler::is_delivery_pending() const {
  assert_in_event_loop();
  return false;
}

bool Handler::is_throttled() const {
  assert_in_event_loop();
  return false;
}

void Handler::on_added() { assert_in_event_loop(); }

void Handler::on_output_failed(const Error& /*error*/) { assert_in_event_loop(); }

void Handler::translate_close_error(std::optional<Error>& /*error*/) const { assert_in_event_loop(); }

void Handler::on_inactive(const Error* /*error*/) { assert_in_event_loop(); }

void Handler::on_active() {
  assert_in_event_loop();
  if (Handler* handler = next()) handler->on_active();
}

void Handler::on_read(Payload payload) {
  assert_in_event_loop();
  if (Handler* handler = next()) handler->on_read(std::move(payload));
}

void Handler::on_read_complete() {
  assert_in_event_loop();
  if (Handler* handler = next()) handler->on_read_complete();
}

void Handler::on_input_closed() {
  assert_in_event_loop();
  if (Handler* handler = next()) handler->on_input_closed();
}

void Handler::on_writability_changed() {
  assert_in_event_loop();
  if (Handler* handler = next()) handler->on_writability_changed();
}

void Handler::on_delivered() {
  assert_in_event_loop();
  if (Handler* handler = next()) handler->on_delivered();
}

void Handler::on_failover() {
  assert_in_event_loop();
  if (Handler* handler = next()) handler->on_failover();
}

void Handler::on_loop_shutdown() {
  assert_in_event_loop();
  if (Handler* handler = next()) return handler->on_loop_shutdown();
  channel_->close_when_idle();
}

void Handler::on_accept(AcceptedSocket& connection) {
  assert_in_event_loop();
  if (Handler* handler = next()) handler->on_accept(connection);
}

void Handler::on_accept_failed(const Error& error) {
  assert_in_event_loop();
  if (Handler* handler = next()) handler->on_accept_failed(error);
}

void Handler::on_write(Payload payload) { write(std::move(payload)); }
void Handler::on_shutdown_output() { shutdown_output(); }
void Handler::on_close(CloseMode mode, Duration stall_timeout) { close(mode, stall_timeout); }

void Handler::write(Payload payload) {
  assert_in_event_loop();
  if (Handler* handler = previous()) return handler->on_write(std::move(payload));
  channel_->do_write(std::move(payload));
}

void Handler::shutdown_output() {
  assert_in_event_loop();
  if (Handler* handler = previous()) return handler->on_shutdown_output();
  channel_->do_shutdown_output();
}

void Handler::close(CloseMode mode, Duration stall_timeout) {
  assert_in_event_loop();
  if (mode == CloseMode::reset) return channel_->close(mode);
  if (Handler* handler = previous()) return handler->on_close(mode, stall_timeout);
  channel_->do_close(mode, stall_timeout);
}

void Handler::set_reading(bool is_reading) {
  assert_in_event_loop();
  const bool is_paused = !is_reading && !is_removed_;
  if (std::exchange(has_paused_reads_, is_paused) != is_paused) channel_->update_read_pause_count(is_paused);
}

void Handler::set_accepting_writes(bool is_accepting) {
  assert_in_event_loop();
  const bool is_paused = !is_accepting && !is_removed_;
  if (std::exchange(has_paused_writes_, is_paused) != is_paused) channel_->update_write_pause_count(is_paused);
}

bool Handler::is_writable() const { return channel_->is_writable(); }
EventLoop& Handler::loop() const { return channel().loop(); }

void Handler::remove() {
  assert_in_event_loop();
  if (std::exchange(is_removed_, true)) return;
  set_reading(true);
  set_accepting_writes(true);
  if (channel_->is_open()) loop().execute_after_turn([this] { channel_->pipeline().erase(*this); });
}

Handler* Handler::next() const {
  Handler* handler = next_.get();
  while (handler && handler->is_removed_) handler = handler->next_.get();
  return handler;
}

Handler* Handler::previous() const {
  Handler* handler = previous_;
  while (handler && handler->is_removed_) handler = handler->previous_;
  return handler;
}

}  // namespace reactor
