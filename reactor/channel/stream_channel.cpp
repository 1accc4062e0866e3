#include "reactor/channel/stream_channel.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "reactor/base/lifecycle.h"

namespace reactor {

using namespace std::chrono_literals;

StreamChannel::StreamChannel(EventLoop& loop, std::unique_ptr<Stream> stream, State state)
    : SelectableChannel(loop),
      state_(state),
      input_state_(stream->kind() == Stream::Kind::sink ? InputState::eof : InputState::open),
      stream_(std::move(stream)) {
  assert(state <= State::connected);
}

void StreamChannel::start() {
  if (state_ != State::connecting) {
    if (stream_->kind() == Stream::Kind::connection) {
      is_connection_ = true;
      loop().stats().connections_open.add();
      loop().stats().connections_total.add();
    }
    fire(&Handler::on_active);
  }
  if (!is_closing()) update_interest();
}

void StreamChannel::on_ready(Events events) {
  assert(is_open());
  if (state_ == State::connecting) finish_connect();
  const bool is_hangup = events & kHangup;
  if (is_write_blocked_ && (events & kWritable || is_hangup)) flush();
  if (!is_open()) return;
  if (is_hangup) {
    has_hangup_ = true;
    // A read would report the error only after the data before it, and back-pressure can delay that indefinitely.
    handle_output_error(stream_->take_error());
    update_interest();
    // After both half-closes the selector reports nothing new, but a reset can still arrive, so poll for it.
    if (is_connection_) schedule_flush();
  }
  if (events & kReadable || is_hangup) handle_read();
}

void StreamChannel::finish_connect() {
  assert(state_ == State::connecting);
  const int error = stream_->take_error();
  if (error != 0 && !is_connection_reset(error)) return fail(Error::from_errno(error));
  advance_state(state_, State::connected);
  handle_output_error(error);
  start();
  if (!outbound_buffer_.empty() || output_state_ == OutputState::shutdown_queued) schedule_flush();
}

void StreamChannel::update_interest() {
  if (!is_open()) return;
  if (state_ == State::connecting) return watch(kWritable);
  const auto interest = static_cast<Events>((should_read() ? kReadable : 0) | (is_write_blocked_ ? kWritable : 0));
  // kHangup is reported even with an empty interest set, and would make the loop spin.
  if (interest == 0 && has_hangup_) {
    unwatch();
  } else {
    watch(interest);
  }
}

// Nothing more can be sent. Input that has already arrived is still read, and then the channel fails.
void StreamChannel::handle_output_error(int error) {
  if (error == 0 || output_state_ == OutputState::failed) return;
  advance_state(output_state_, OutputState::failed);
  assert(error > 0 && error <= UINT8_MAX);
  output_error_ = static_cast<std::uint8_t>(error);
  if (input_state_ == InputState::eof || discards_input()) return fail(Error::from_errno(error));
  drop_queued_output();
  pipeline().fire_output_failed(Error::from_errno(error));
  set_above_high_water_mark(false);
  update_interest();
}

void StreamChannel::before_close() {
  // Another process may share a source or sink, and closing the descriptor then does not remove it from the selector.
  if (stream_->kind() != Stream::Kind::connection) unwatch();
  if (is_connection_) loop().stats().connections_open.subtract();
  drop_queued_output();
}

// Reading

void StreamChannel::handle_read() {
  std::size_t total_bytes = 0;
  IoResult last_result{0, EAGAIN};
  for (int read_count = 0; read_count < kMaxReadsPerTurn && total_bytes < kMaxBytesPerTurn; ++read_count) {
    if (!is_open() || !should_read()) break;
    auto [result, payload, may_have_more] = read_once();
    last_result = result;
    if (last_result.count == 0) break;
    total_bytes += last_result.count;
    bytes_in_ += last_result.count;
    if (is_connection_) loop().stats().bytes_in.add(last_result.count);
    read_size_.record_read(last_result.count);
    if (!discards_input()) fire(&Handler::on_read, std::move(payload));
    if (!may_have_more) break;
  }
  if (total_bytes > 0 && state_ == State::closing_when_idle) get_delivery_tracker().record_read();
  if (total_bytes > 0 && is_connection_ && read_size_.is_small()) loop().stats().latency_sensitive_reads.add();
  if (total_bytes > 0 && !discards_input()) fire(&Handler::on_read_complete);
  if (last_result.count == 0 && !last_result.would_block()) handle_input_end(last_result.error);
}

StreamChannel::ReadResult StreamChannel::read_once() {
  const ReadMode read_mode = discards_input() ? ReadMode::discard : pipeline().get_read_mode();
  if (read_mode == ReadMode::discard) {
    const IoResult result = stream_->discard();
    if (!result.is_unsupported()) return {result, DiscardedBytes{result.count}};
  }
  if (read_mode != ReadMode::copy && read_size_.is_bulk()) {
    if (PipedBytes piped = PipedBytes::acquire()) {
      const IoResult result = stream_->read_into(piped.pipe());
      piped.record_write(result.count);
      // At urgent data splice returns as if at EAGAIN or EOF, so an ordinary read must confirm either.
      const bool needs_confirmation =
          result.count == 0 && (result.error == 0 || result.would_block() || result.is_unsupported());
      if (!needs_confirmation) return {result, std::move(piped)};
    }
  }
  const std::size_t read_bytes = read_size_.get_size(loop().is_over_buffer_limit() ? kThrottledReadBytes : SIZE_MAX);
  Slice slice =
      Slice::allocate(read_mode == ReadMode::copy ? std::min(read_bytes, pipeline().get_read_limit()) : read_bytes);
  const IoResult result = stream_->read(slice.span());
  const bool is_buffer_full = result.count == slice.size();
  slice.truncate(result.count);
  return {result, std::move(slice), is_buffer_full};
}

void StreamChannel::handle_input_end(int error) {
  // Once the socket's pending error has been consumed, a read after a reset returns EOF.
  if (error == 0) error = output_error_;
  if (error != 0) return fail(Error::from_errno(error));
  advance_state(input_state_, InputState::eof);
  if (!discards_input()) fire(&Handler::on_input_closed);
  if (is_closing()) {
    schedule_flush();
  } else {
    update_interest();
  }
}

// Writing

void StreamChannel::do_write(Payload payload) {
  const std::size_t size = payload.size();
  if (size == 0) return;
  if (!is_open() || is_closing() || output_state_ != OutputState::open) return record_dropped_bytes(size);
  if (stream_->get_read_mode_for_writes() == ReadMode::discard) {
    bytes_out_ += size;
    return;
  }
  outbound_buffer_.push(std::move(payload));
  loop().stats().queued_bytes.add(size);
  if (!is_write_blocked_ && state_ != State::connecting) {
    const bool should_write_now =
        outbound_buffer_.byte_count() >= kImmediateFlushBytes || outbound_buffer_.ends_with_pipe();
    if (should_write_now) {
      write_queued_output();
    } else {
      schedule_flush();
    }
  }
  if (is_outbound_buffer_above(kHighWaterMark - 1)) set_above_high_water_mark(true);
}

// Pipes are scarce, so a queued pipe counts as above any water mark, however few bytes it holds.
bool StreamChannel::is_outbound_buffer_above(std::size_t water_mark) {
  return outbound_buffer_.byte_count() > water_mark || outbound_buffer_.ends_with_pipe() ||
         (is_write_blocked_ && loop().is_over_buffer_limit());
}

void StreamChannel::schedule_flush() {
  if (is_flush_scheduled_ || !is_open()) return;
  is_flush_scheduled_ = true;
  loop().execute_after_turn([this] {
    is_flush_scheduled_ = false;
    if (is_open() && state_ != State::connecting) run_guarded([this] { flush(); });
  });
}

void StreamChannel::flush() {
  assert(state_ != State::connecting);
  if (!outbound_buffer_.empty()) write_queued_output();
  if (!is_outbound_buffer_above(kLowWaterMark)) set_above_high_water_mark(false);
  advance_output_state();
}

// Takes the next step towards a requested half-close, close or delivery event. Each needs an empty outbound buffer.
void StreamChannel::advance_output_state() {
  const bool has_stall_timeout = delivery_tracker_ && delivery_tracker_->has_stall_timeout();
  if (!outbound_buffer_.empty()) {
    if (has_stall_timeout) return schedule_delivery_poll(true);
    return update_interest();
  }
  if (output_state_ == OutputState::shutdown_queued && state_ != State::resetting) send_shutdown();
  const bool needs_delivery = is_delivery_event_requested_ || state_ > State::connected || has_stall_timeout;
  if (needs_delivery || (has_hangup_ && is_connection_)) check_delivery();
}

void StreamChannel::write_queued_output() {
  assert(!outbound_buffer_.empty() && output_state_ <= OutputState::shutdown_queued);
  const IoResult result = outbound_buffer_.write_to(*stream_);
  bytes_out_ += result.count;
  loop().stats().queued_bytes.subtract(result.count);
  if (is_connection_) loop().stats().bytes_out.add(result.count);
  if (is_write_blocked_ != result.would_block()) {
    is_write_blocked_ = result.would_block();
    update_interest();
  }
  if (!result.would_block()) handle_output_error(result.error);
}

void StreamChannel::drop_queued_output() {
  record_dropped_bytes(outbound_buffer_.byte_count());
  loop().stats().queued_bytes.subtract(outbound_buffer_.byte_count());
  outbound_buffer_.clear();
  is_write_blocked_ = false;
}

void StreamChannel::record_dropped_bytes(std::size_t byte_count) {
  dropped_bytes_ = static_cast<std::uint16_t>(std::min<std::size_t>(dropped_bytes_ + byte_count, UINT16_MAX));
}

ReadMode StreamChannel::get_read_mode_for_writes() const {
  assert_in_event_loop();
  return pipeline().inspects_writes() ? ReadMode::copy : stream_->get_read_mode_for_writes();
}

// Closing

void StreamChannel::do_shutdown_output() {
  if (output_state_ == OutputState::open) advance_state(output_state_, OutputState::shutdown_queued);
  schedule_flush();
}

void StreamChannel::send_shutdown() {
  if (output_state_ >= OutputState::shut_down) return;
  advance_state(output_state_, OutputState::shut_down);
  handle_output_error(stream_->shutdown_output());
}

void StreamChannel::do_close(CloseMode mode, Duration stall_timeout) {
  assert(mode != CloseMode::reset);
  if (state_ == State::connecting) return close(CloseMode::reset);
  state_ = std::max(state_, mode == CloseMode::flush ? State::closing : State::resetting);
  // This schedules a flush, and the close continues in advance_output_state().
  set_stall_timeout(stall_timeout);
}

void StreamChannel::close_when_idle() {
  assert_in_event_loop();
  if (state_ == State::connecting) return close(CloseMode::reset);
  state_ = std::max(state_, State::closing_when_idle);
  get_delivery_tracker().restart_backoff();
  schedule_flush();
}

void StreamChannel::set_stall_timeout(Duration timeout) {
  assert_in_event_loop();
  if (timeout != kForever) get_delivery_tracker().limit_stall_timeout(timeout);
  schedule_flush();
}

void StreamChannel::begin_deferred_close(Duration stall_timeout) {
  assert_in_event_loop();
  if (state_ == State::connecting) return close(CloseMode::reset);
  state_ = std::max(state_, State::close_deferred);
  set_stall_timeout(stall_timeout);
}

void StreamChannel::request_delivery_event() {
  assert_in_event_loop();
  if (delivery_tracker_ && !is_delivery_event_requested_) delivery_tracker_->restart_backoff();
  is_delivery_event_requested_ = true;
  schedule_flush();
}

// Created on first use, because most connections close without waiting for delivery.
DeliveryTracker& StreamChannel::get_delivery_tracker() {
  if (!delivery_tracker_) delivery_tracker_ = std::make_unique<DeliveryTracker>(loop(), [this] { schedule_flush(); });
  return *delivery_tracker_;
}

Delivery StreamChannel::get_delivery() const {
  assert_in_event_loop();
  return dropped_bytes_ > 0 || pipeline().is_delivery_pending() ? Delivery::pending : get_transport_delivery();
}

Delivery StreamChannel::get_transport_delivery() const {
  if (!outbound_buffer_.empty()) return Delivery::pending;
  if (bytes_out_ == 0) return Delivery::complete;
  if (const auto byte_count = stream_->get_unacknowledged_bytes()) {
    return *byte_count == 0 ? Delivery::complete : Delivery::pending;
  }
  const bool has_closed_normally = output_state_ == OutputState::shut_down && input_state_ == InputState::eof &&
                                   !stream_->is_shutdown_unacknowledged();
  return has_closed_normally ? Delivery::complete : Delivery::unknown;
}

void StreamChannel::check_delivery() {
  if (!is_open()) return;
  const Delivery delivery = is_closing() ? get_transport_delivery() : get_delivery();
  // The error is read after the acknowledgements, so that a reset between the two calls is not missed.
  handle_output_error(stream_->take_error());
  if (output_state_ == OutputState::failed) {
    if (is_closing()) fail(Error::from_errno(output_error_));
    return;
  }
  if (is_closing()) return continue_close(delivery);
  if (delivery == Delivery::pending) return schedule_delivery_poll(true);
  if (is_delivery_event_requested_) {
    is_delivery_event_requested_ = false;
    fire(&Handler::on_delivered);
  }
  if (state_ == State::closing_when_idle && is_input_idle()) return close(CloseMode::flush);
  if (state_ == State::closing_when_idle || (delivery_tracker_ && delivery_tracker_->has_stall_timeout())) {
    schedule_delivery_poll(false);
  }
}

void StreamChannel::continue_close(Delivery delivery) {
  assert(is_closing());
  // Without acknowledgements, the kernel gets this long to send before the reset discards its send buffer.
  constexpr Duration kUnacknowledgedResetDelay = 2s;
  if (delivery == Delivery::complete) {
    if (state_ == State::closing) return close_normally();
    return close(CloseMode::reset);
  }
  if (state_ == State::closing) {
    send_shutdown();
  } else if (delivery == Delivery::unknown) {
    get_delivery_tracker().limit_stall_timeout(kUnacknowledgedResetDelay);
  }
  schedule_delivery_poll(true);
}

void StreamChannel::close_normally() {
  assert(state_ == State::closing && outbound_buffer_.empty());
  if (input_state_ == InputState::open && stream_->kind() == Stream::Kind::connection) {
    // Closing with unread input sends a reset, so half-close first and then discard the input.
    send_shutdown();
    if (!is_open()) return;
    read_once();
  }
  const int error = stream_->prepare_close();
  close_now(error != 0 ? std::optional(Error::from_errno(error)) : std::nullopt);
}

// A bulk sender may be waiting for a TCP window update, so require an idle time longer than TCP takes to probe.
bool StreamChannel::is_input_idle() {
  constexpr Duration kBulkIdleTime = 300ms;
  return !has_input() && (input_state_ == InputState::eof || read_size_.is_small() ||
                          get_delivery_tracker().get_read_idle_time() >= kBulkIdleTime);
}

void StreamChannel::schedule_delivery_poll(bool has_outstanding_output) {
  if (!is_open()) return;
  update_interest();
  DeliveryTracker& tracker = get_delivery_tracker();
  tracker.schedule_poll();
  if (!tracker.has_stall_timeout()) return;
  const bool is_waiting_for_peer = has_outstanding_output && !pipeline().is_throttled();
  if (const auto error = tracker.check_stall(get_stats().get_acknowledged_bytes(), is_waiting_for_peer)) {
    fail(*error);
  }
}

// Accessors

void StreamChannel::set_fixed_read_size(std::uint16_t size) {
  assert_in_event_loop();
  read_size_.set_fixed_size(size);
}

bool StreamChannel::has_input() const {
  assert_in_event_loop();
  return input_state_ == InputState::open && stream_->has_input();
}

bool StreamChannel::can_send() const {
  assert_in_event_loop();
  return is_open() && state_ < State::close_deferred && output_state_ != OutputState::failed;
}

SocketAddress StreamChannel::peer_address() const {
  assert_in_event_loop();
  return stream_->peer_address();
}

SocketAddress StreamChannel::local_address() const {
  assert_in_event_loop();
  return stream_->local_address();
}

ChannelStats StreamChannel::get_stats() const {
  assert_in_event_loop();
  const std::size_t queued_bytes = outbound_buffer_.byte_count() + pipeline().get_queued_output_bytes();
  return {bytes_in_, bytes_out_, queued_bytes, stream_->get_unacknowledged_bytes(), dropped_bytes_};
}

std::optional<ConnectionSnapshot> StreamChannel::take_connection_snapshot() const {
  assert_in_event_loop();
  if (!is_connection_) return std::nullopt;
  return ConnectionSnapshot{peer_address(), open_time(), get_stats(), stream_->get_round_trip_time()};
}

}  // namespace reactor
