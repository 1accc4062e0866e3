#include "commands/common/session/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "commands/common/net/error_hints.h"
#include "commands/common/text/format.h"
#include "reactor/base/lifecycle.h"
#include "reactor/process/signals.h"

namespace commands {

using reactor::advance_state;
using reactor::CloseMode;
using reactor::Delivery;
using reactor::Duration;
using reactor::Error;

Session& Session::add_to(reactor::Channel& peer, Config config) {
  auto& peer_sink = peer.add_last<reactor::ForwardingSink>();
  auto& inbound = peer.add_last<reactor::Forwarder>();
  return peer.add_last<Session>(std::move(config), peer_sink, inbound);
}

Session::Session(Config config, reactor::ForwardingSink& peer_sink, reactor::Forwarder& inbound)
    : config_(std::move(config)), peer_sink_(peer_sink), inbound_(&inbound) {
  if (config_.has_child) state_.child = SessionState::Child::running;
  state_.is_input_terminal = config_.local->input_kind() == reactor::StdioKind::terminal;
  if (config_.local->input_state() != LocalEndpoint::InputState::absent) state_.input = SessionState::Input::open;
}

void Session::on_active() {
  if (stage_ != Stage::inactive) return;
  advance_state(stage_, Stage::active);
  last_receive_time_ = last_input_time_ = loop().now();
  if (const Duration timeout = config_.policy.idle_timeout; timeout > Duration::zero()) {
    idle_timeout_handler_ = &channel().add_first<reactor::IdleTimeoutHandler>(timeout, [this] { on_idle_timeout(); });
  }
  LocalEndpoint& local = *config_.local;
  local.set_listener([this](LocalEndpoint::Change change) { channel().run_guarded([&] { on_local_change(change); }); });
  local.forward_input_to(peer_sink_);
  // The peer is read even after the output has closed: if EOF arrives before more data, nothing was lost.
  const auto on_inbound_complete = [this](reactor::Forwarder::CompletionReason /*result*/) {
    state_.received_bytes = inbound_->forwarded_bytes();
    std::exchange(inbound_, nullptr)->remove();
  };
  reactor::ForwardingSink* output = local.get_output_sink();
  if (output) {
    inbound_->start(*output, on_inbound_complete);
  } else {
    on_inbound_complete({});
  }
  // A handshake may have written to the peer, and on_output_failed() may have fired before this handler was added.
  state_.delivery = Delivery::pending;
  if (!channel().can_send() && config_.on_peer_failed) config_.on_peer_failed();
  apply_termination_rules();
}

// Events

void Session::on_write(reactor::Payload payload) {
  state_.sent_bytes += payload.size();
  if (state_.has_peer_eof) state_.sent_bytes_after_peer_eof += payload.size();
  state_.delivery = Delivery::pending;
  last_input_time_ = loop().now();
  write(std::move(payload));
}

void Session::on_read_complete() {
  // Data that is discarded because the command closed its stdin must not keep the session open.
  if (inbound_ || !config_.has_child) last_receive_time_ = loop().now();
  apply_termination_rules();
}

void Session::on_input_closed() {
  state_.has_peer_eof = true;
  peer_eof_time_ = loop().now();
  if (!config_.policy.keeps_output_open) config_.local->close_output();
  apply_termination_rules();
}

void Session::on_writability_changed() {
  // Time spent paused by back-pressure is not input idle time.
  if (state_.input == SessionState::Input::open) last_input_time_ = loop().now();
  apply_termination_rules();
}

void Session::on_delivered() {
  if (state_.delivery == Delivery::pending && state_.sent_bytes > 0) last_receive_time_ = loop().now();
  state_.delivery = channel().get_delivery();
  apply_termination_rules();
}

void Session::on_failover() { restart_peer_idle_time(); }

void Session::on_output_failed(const Error& error) {
  peer_send_error_ = error;
  if (config_.on_peer_failed) config_.on_peer_failed();
}

void Session::on_local_change(LocalEndpoint::Change change) {
  // Time spent blocked on the output is not the peer's idle time.
  if (change == LocalEndpoint::Change::output) restart_peer_idle_time();
  apply_termination_rules();
}

void Session::on_idle_timeout() {
  if (!config_.local->is_output_flushed()) config_.local->request_flush_event();
  state_.delivery = channel().get_delivery();
  state_.has_idle_timeout_expired = true;
  apply_termination_rules();
  state_.has_idle_timeout_expired = false;
}

void Session::on_child_exit(int status) {
  command_exit_status_ = status;
  advance_state(state_.child, status == 0 ? SessionState::Child::succeeded : SessionState::Child::failed);
  last_input_time_ = loop().now();
  channel().run_guarded([this] { apply_termination_rules(); });
}

void Session::set_client_waiting(bool is_waiting) {
  state_.is_client_waiting = is_waiting;
  channel().run_guarded([this] { apply_termination_rules(); });
}

void Session::begin_drain() {
  state_.is_draining = true;
  channel().run_guarded([this] { apply_termination_rules(); });
}

void Session::stop() {
  close_peer(CloseMode::reset, peer_send_error_ ? make_connection_error(*peer_send_error_) : make_shutdown_error(), {});
}

// State updates

void Session::restart_peer_idle_time() {
  last_receive_time_ = loop().now();
  if (idle_timeout_handler_) idle_timeout_handler_->restart();
}

void Session::on_local_input_eof() {
  // Ctrl-C also kills the upstream process of a shell pipeline, so this EOF may be a truncation.
  const bool is_stopping = state_.is_draining || loop().is_shutdown_requested() || reactor::is_stop_signal_pending();
  const bool is_file = config_.local->input_kind() == reactor::StdioKind::file;
  advance_state(state_.input, is_stopping && !is_file ? SessionState::Input::interrupted : SessionState::Input::eof);
  last_receive_time_ = last_input_time_ = loop().now();
}

void Session::collect_state() {
  const LocalEndpoint& local = *config_.local;
  if (state_.input == SessionState::Input::open) {
    if (local.input_state() == LocalEndpoint::InputState::eof) on_local_input_eof();
    if (local.input_state() == LocalEndpoint::InputState::failed)
      advance_state(state_.input, SessionState::Input::failed);
  }
  if (local.output_state() == LocalEndpoint::OutputState::reader_closed)
    state_.output = SessionState::Output::reader_closed;
  if (local.output_state() == LocalEndpoint::OutputState::failed) state_.output = SessionState::Output::failed;
  state_.has_input_produced_data = local.has_input_produced_data();
  if (inbound_) state_.received_bytes = inbound_->forwarded_bytes();
  const bool is_input_open = state_.input == SessionState::Input::open;
  state_.is_input_delayed = is_input_open && local.is_input_paused() && is_writable() && channel().can_send();
  // An input that back-pressure has paused does not count as idle.
  state_.is_input_ready = is_input_open && !is_writable();
  state_.has_peer_input = false;
  state_.is_output_flushed = local.is_output_flushed();
  const reactor::Instant now = loop().now();
  state_.receive_idle_time = now - last_receive_time_;
  state_.input_idle_time = now - last_input_time_;
  state_.time_since_peer_eof = state_.has_peer_eof ? now - peer_eof_time_ : Duration::zero();
}

void Session::apply_termination_rules() {
  assert(loop().in_event_loop());
  while (stage_ == Stage::active && channel().is_open()) {
    collect_state();
    Action action = decide_next_action(config_.policy, state_);
    // In mid-transfer the action is `wait`, which these two system calls cannot change, so they are skipped.
    if (action != Action::wait) {
      state_.has_peer_input = channel().has_input();
      if (state_.input == SessionState::Input::open && config_.local->is_input_ready()) state_.is_input_ready = true;
      action = decide_next_action(config_.policy, state_);
    }
    if (!perform_action(action)) return schedule_recheck();
  }
}

// Returns false if `action` waits for an event.
bool Session::perform_action(Action action) {
  const Duration idle_timeout = config_.policy.idle_timeout;
  const Duration stall_timeout = idle_timeout > Duration::zero() ? idle_timeout : reactor::kForever;
  switch (action) {
    case Action::wait:
      // The idle times restart when a blocked output is flushed, and only the flush event reports that.
      if (!state_.is_output_flushed && state_.receive_idle_time >= kDrainIdleTime) config_.local->request_flush_event();
      return false;
    case Action::wait_for_delivery: channel().request_delivery_event(); return false;
    case Action::wait_for_output: config_.local->request_flush_event(); return false;
    case Action::half_close:
      state_.is_half_closed = true;
      // The peer gets a full idle timeout to respond to the half-close, and TLS has a close_notify to deliver.
      state_.has_idle_timeout_expired = false;
      state_.delivery = Delivery::pending;
      if (idle_timeout_handler_) idle_timeout_handler_->restart();
      shutdown_output();
      break;
    case Action::abandon_input:
      advance_state(state_.input, SessionState::Input::abandoned);
      config_.local->stop_input();
      break;
    case Action::close: close_peer(CloseMode::flush, std::nullopt, stall_timeout); break;
    case Action::fail_local_output: close_peer(CloseMode::reset, config_.local->failure(), {}); break;
    case Action::fail_idle:
      close_peer(CloseMode::reset,
                 CommandResult::make_transfer_error(fmt::format("the {} timed out: no data transferred for {} (-w)",
                                                                config_.description, format_duration(idle_timeout))),
                 {});
      break;
    case Action::fail_local_input:
      close_peer(CloseMode::flush_then_reset, config_.local->failure(), stall_timeout);
      break;
    case Action::fail_child:
      close_peer(CloseMode::flush_then_reset,
                 peer_send_error_ ? make_connection_error(*peer_send_error_)
                                  : make_child_exit_error(config_.description, command_exit_status_),
                 stall_timeout);
      break;
    case Action::preempt:
      close_peer(
          CloseMode::flush_then_reset,
          CommandResult::make_transfer_error(fmt::format(
              "the {} was reset after {} bytes of stdin: another client is waiting, and stdin has been idle for {}",
              config_.description, state_.sent_bytes, format_duration(kPreemptionIdleTime))),
          std::min(stall_timeout, kPreemptionStallTimeout));
      break;
    case Action::fail_incomplete: close_peer(CloseMode::flush_then_reset, make_shutdown_error(), stall_timeout); break;
  }
  return true;
}

// Keeps a timer that expires earlier, so that a steady transfer does not schedule one for every read.
void Session::schedule_recheck() {
  const Duration delay = get_recheck_delay(config_.policy, state_);
  if (delay == reactor::kForever || loop().now() + delay >= recheck_time_) return;
  recheck_time_ = loop().now() + delay;
  recheck_timer_ = loop().schedule(delay, [this] {
    recheck_time_ = reactor::kNever;
    channel().run_guarded([this] { apply_termination_rules(); });
  });
}

// Closing

void Session::close_peer(CloseMode mode, std::optional<CommandResult> failure, Duration stall_timeout) {
  if (!channel().is_open()) return;
  stage_ = Stage::closing;
  if (!failure_) failure_ = std::move(failure);
  config_.local->stop_input();
  close(mode, stall_timeout);
}

void Session::on_inactive(const Error* error) {
  stage_ = Stage::closing;
  recheck_timer_.cancel();
  config_.local->set_listener(nullptr);
  if (error && !failure_) failure_ = make_connection_error(*error);
  config_.on_complete(failure_.value_or(CommandResult::make_success()));
}

CommandResult Session::make_connection_error(const Error& error) const {
  std::string message = fmt::format("the {} failed: {}", config_.description, append_hint(error));
  // Both are connect errors that arrive late: ICMP port unreachable for a datagram, and a TLS 1.3 server's rejection
  // of the client certificate.
  const bool was_refused = error.code() == ECONNREFUSED || reactor::is_tls_rejection(error.code());
  return was_refused ? CommandResult::make_start_error(std::move(message))
                     : CommandResult::make_transfer_error(std::move(message));
}

CommandResult Session::make_shutdown_error() const {
  return CommandResult::make_transfer_error(
      fmt::format("the {} was reset: the transfer was incomplete at shutdown", config_.description));
}

CommandResult make_child_exit_error(const std::string& description, int status) {
  return {ExitStatus{status}, fmt::format("the command for the {} exited with status {}", description, status)};
}

}  // namespace commands
