#include "commands/common/session/termination.h"

#include <algorithm>
#include <utility>

namespace commands {
namespace {

using reactor::Delivery;
using reactor::Duration;

// The predicates behind decide_next_action(), for one policy and one state.
class TerminationRules {
 public:
  TerminationRules(const TerminationPolicy& policy, const SessionState& state) : policy_(policy), state_(state) {}

  Action decide_action() const {
    if (state_.output == Output::failed) return Action::fail_local_output;
    if (state_.input == Input::failed) return Action::fail_local_input;
    if (has_child_failed_and_finished_writing()) return Action::fail_child;
    if (should_half_close()) return Action::half_close;
    const Action action = decide_completion();
    if (action != Action::wait && action != Action::wait_for_delivery && action != Action::wait_for_output)
      return action;
    if (state_.has_idle_timeout_expired && !is_blocked_locally()) return Action::fail_idle;
    if (action == Action::wait && should_yield_to_waiting_client()) return Action::preempt;
    if (action == Action::wait && is_idle_during_drain()) return Action::fail_incomplete;
    return action;
  }

 private:
  using Child = SessionState::Child;
  using HalfClose = TerminationPolicy::HalfClose;
  using Input = SessionState::Input;
  using InputWait = TerminationPolicy::InputWait;
  using Output = SessionState::Output;

  Action decide_completion() const {
    if (!is_done_receiving()) {
      // With -q, or after the command has closed its stdin, the idle time counts from the last acknowledgement.
      const bool needs_delivery_time = is_input_complete() && (can_quit() || has_child_closed_stdin());
      return needs_delivery_time && state_.delivery == Delivery::pending ? Action::wait_for_delivery : Action::wait;
    }
    const bool is_input_incomplete = state_.input == Input::open || state_.input == Input::interrupted;
    if (is_input_incomplete && must_stop_datagrams()) return Action::abandon_input;
    if (is_input_incomplete && !can_abandon_input()) return Action::wait;
    if (is_exit_status_pending() || state_.child == Child::failed) return Action::wait;
    if (state_.delivery == Delivery::pending) return Action::wait_for_delivery;
    // The connection stays open until the output is flushed, so that a write error can still reset it.
    if (!state_.is_output_flushed) return Action::wait_for_output;
    // The input is abandoned last, so that data it produces during the waits above is still sent.
    if (is_input_incomplete) return Action::abandon_input;
    // Without SIOCOUTQ, only the peer's EOF confirms delivery.
    if (state_.delivery == Delivery::unknown && !state_.has_peer_eof) {
      return state_.is_half_closed ? Action::wait : Action::half_close;
    }
    return Action::close;
  }

  // Sending

  bool is_input_idle() const { return !state_.is_input_ready && !state_.is_input_delayed; }
  bool is_input_idle_for(Duration duration) const { return is_input_idle() && state_.input_idle_time >= duration; }

  // A descendant may keep the command's stdout open, and must not delay the reset indefinitely.
  bool has_child_failed_and_finished_writing() const {
    return state_.child == Child::failed && (state_.input != Input::open || is_input_idle_for(kChildOutputTimeout));
  }

  // A killed command closes its stdout too. Only the exit status distinguishes that from a complete stream.
  bool is_exit_status_pending() const {
    return state_.child == Child::running && state_.input == Input::eof && !state_.is_half_closed &&
           policy_.half_close != HalfClose::always && state_.input_idle_time < kExitStatusTimeout &&
           !state_.has_idle_timeout_expired;
  }

  // A receiver defers its half-close, because after it a write error can no longer be reported to the sender.
  bool is_half_close_deferred() const {
    if (!policy_.is_receiver || policy_.half_close != HalfClose::after_input || state_.is_half_closed) return false;
    if (state_.input != Input::eof || state_.has_input_produced_data) return false;
    return state_.has_peer_eof ||
           !(is_peer_idle_for(kHalfCloseDelay) || (is_peer_idle_for({}) && state_.has_idle_timeout_expired));
  }

  bool is_input_complete() const {
    return state_.input == Input::absent ||
           (state_.input == Input::eof && !is_exit_status_pending() && !is_half_close_deferred());
  }

  bool should_half_close() const {
    if (state_.is_half_closed || !is_input_complete()) return false;
    return policy_.half_close == HalfClose::always ||
           (policy_.half_close == HalfClose::after_input && state_.input == Input::eof);
  }

  // After the -W limit, only an immediate reply is sent. During a drain, no datagram is sent.
  bool must_stop_datagrams() const {
    if (policy_.is_datagram && state_.is_draining) return true;
    return policy_.is_datagram && state_.has_peer_eof &&
           (state_.is_input_delayed || state_.sent_bytes_after_peer_eof >= kMaxBytesAfterPeerEof);
  }

  bool can_abandon_input() const {
    if (!is_input_idle()) return false;
    if (state_.is_input_terminal || is_idle_eof()) return true;
    if (!state_.has_peer_eof) return false;
    switch (policy_.input_wait) {
      case InputWait::until_eof: return false;
      case InputWait::once_started: return state_.sent_bytes == 0;
      case InputWait::until_eof_unless_idle:
        return state_.sent_bytes == 0 && state_.received_bytes > 0 && state_.time_since_peer_eof >= kFirstInputTimeout;
      case InputWait::while_ready: return true;
    }
    std::unreachable();
  }

  bool should_yield_to_waiting_client() const {
    return state_.is_client_waiting && state_.has_peer_eof && state_.input == Input::open &&
           is_input_idle_for(kPreemptionIdleTime);
  }

  // Receiving

  bool is_peer_idle_for(Duration duration) const {
    return !state_.has_peer_input && state_.is_output_flushed && state_.receive_idle_time >= duration;
  }

  bool has_child_closed_stdin() const { return state_.child != Child::none && state_.output == Output::reader_closed; }
  bool can_quit() const { return policy_.quit_after && !(policy_.is_receiver && state_.input == Input::absent); }

  bool is_done_receiving() const {
    if (state_.has_peer_eof || is_idle_eof()) return true;
    const bool is_all_sent = is_input_complete() && state_.delivery != Delivery::pending;
    // Closing while the peer is still sending causes an RST, which could discard the command's unread output.
    if (has_child_closed_stdin() && is_all_sent && state_.receive_idle_time >= kPeerEofTimeout) return true;
    if (state_.has_peer_input) return false;
    if (state_.output == Output::reader_closed && state_.child == Child::none) return true;
    if (!can_quit() || !is_all_sent) return false;
    const bool has_timed_out = state_.has_idle_timeout_expired && policy_.quit_after <= policy_.idle_timeout;
    return has_timed_out || state_.receive_idle_time >= policy_.quit_after;
  }

  // Timeouts

  // Whether idleness counts as EOF: for datagrams during a drain, and with `is_idle_timeout_eof`.
  bool is_idle_eof() const {
    if (state_.has_peer_input) return false;
    if (policy_.is_datagram && state_.is_draining) return true;
    return policy_.is_idle_timeout_eof && is_input_idle() && state_.has_idle_timeout_expired &&
           state_.is_output_flushed && state_.delivery != Delivery::pending;
  }

  // Time spent blocked on the output or on -i does not count toward the idle timeout. The exception is a command that
  // is blocked in both directions, which is deadlocked with the peer.
  bool is_blocked_locally() const {
    const bool is_receiving_blocked = !state_.is_output_flushed || state_.has_peer_input;
    if (state_.delivery == Delivery::pending) return is_receiving_blocked && state_.child == Child::none;
    return is_receiving_blocked || !is_input_idle();
  }

  bool is_idle_during_drain() const {
    return state_.is_draining && is_peer_idle_for(kDrainIdleTime) && is_input_idle_for(kDrainIdleTime);
  }

  const TerminationPolicy& policy_;
  const SessionState& state_;
};

}  // namespace

Action decide_next_action(const TerminationPolicy& policy, const SessionState& state) {
  return TerminationRules(policy, state).decide_action();
}

Duration get_recheck_delay(const TerminationPolicy& policy, const SessionState& state) {
  Duration delay = reactor::kForever;
  const auto limit_delay = [&delay](Duration elapsed, Duration threshold) {
    if (elapsed < threshold) delay = std::min(delay, threshold - elapsed);
  };
  for (const Duration timeout : {kPeerEofTimeout, kHalfCloseDelay}) limit_delay(state.receive_idle_time, timeout);
  for (const Duration timeout : {kExitStatusTimeout, kChildOutputTimeout, kPreemptionIdleTime}) {
    limit_delay(state.input_idle_time, timeout);
  }
  if (state.is_draining) {
    limit_delay(state.receive_idle_time, kDrainIdleTime);
    limit_delay(state.input_idle_time, kDrainIdleTime);
  }
  if (state.has_peer_eof) limit_delay(state.time_since_peer_eof, kFirstInputTimeout);
  if (policy.quit_after && state.input != SessionState::Input::open)
    limit_delay(state.receive_idle_time, *policy.quit_after);
  return delay;
}

}  // namespace commands
