#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "reactor/channel/channel.h"

// The termination rules of a session between a peer and a local endpoint, as pure functions.
namespace commands {

// The command-line options that affect termination.
struct TerminationPolicy {
  enum class HalfClose { after_input, always, never };
  // How long the session waits for an open input after the peer's EOF. It never waits for a terminal.
  enum class InputWait {
    until_eof,
    // -k: until EOF once this peer has been sent a byte, and before that only while the input is ready.
    once_started,
    // nc -l: until EOF, unless data was received and the input has produced nothing for kFirstInputTimeout.
    until_eof_unless_idle,
    // -W: only while the input is ready.
    while_ready,
  };

  HalfClose half_close = HalfClose::after_input;
  InputWait input_wait = InputWait::until_eof;
  // -q: after the input's EOF, close once all data is acknowledged and nothing has been received for this long.
  std::optional<reactor::Duration> quit_after;
  // -w. Zero disables the timeout.
  reactor::Duration idle_timeout{};
  // Reaching `idle_timeout` with all data acknowledged counts as EOF, not as an error.
  bool is_idle_timeout_eof = false;
  // Set for `listen` on a stream, where an absent or empty input does not imply that the peer has finished sending.
  bool is_receiver = false;
  bool is_datagram = false;
  // -k: the output stays open for the next peer.
  bool keeps_output_open = false;
};

// The wait for the child's exit status after its stdout has closed.
inline constexpr reactor::Duration kExitStatusTimeout = std::chrono::seconds(2);
// The wait for more output from the descendants of a child that has failed.
inline constexpr reactor::Duration kChildOutputTimeout = std::chrono::seconds(2);
// The wait for the peer's EOF after the child has closed its stdin.
inline constexpr reactor::Duration kPeerEofTimeout = std::chrono::seconds(2);
// The wait for the input's first byte after the peer's EOF, with InputWait::until_eof_unless_idle.
inline constexpr reactor::Duration kFirstInputTimeout = std::chrono::seconds(2);
// A receiver whose input is empty half-closes once the peer has been idle for this long.
inline constexpr reactor::Duration kHalfCloseDelay = std::chrono::seconds(2);
// A half-closed peer is preempted by a waiting client once the input has been idle for this long.
inline constexpr reactor::Duration kPreemptionIdleTime = std::chrono::seconds(2);
// While the server drains, a peer that is idle for this long has no more data in transit.
inline constexpr reactor::Duration kDrainIdleTime = std::chrono::milliseconds(200);
// After the -W limit, at most this much more input is sent, which is enough for the reply to the last datagram.
inline constexpr std::uint64_t kMaxBytesAfterPeerEof = 64 * 1024;

// The input of decide_next_action(): a snapshot of the peer, the local endpoint and the command.
struct SessionState {
  enum class Input {
    absent,
    open,
    // EOF coincided with a stop signal, which may have killed the producer, so the data may be truncated.
    interrupted,
    // The session stopped reading before EOF.
    abandoned,
    eof,
    failed,
  };
  enum class Output { open, reader_closed, failed };
  enum class Child { none, running, succeeded, failed };

  Input input = Input::absent;
  Output output = Output::open;
  Child child = Child::none;
  reactor::Delivery delivery = reactor::Delivery::complete;
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t sent_bytes_after_peer_eof = 0;

  bool has_peer_eof = false;
  bool is_half_closed = false;
  bool is_input_terminal = false;
  // Includes data sent to earlier peers (-k).
  bool has_input_produced_data = false;
  // -i is delaying input that has been read.
  bool is_input_delayed = false;
  bool is_output_flushed = true;
  bool is_client_waiting = false;
  bool is_draining = false;
  bool has_idle_timeout_expired = false;

  // These two flags cost a system call each. Setting either never turns Action::wait into another action.
  bool is_input_ready = false;
  bool has_peer_input = false;

  // Time since data was received, the output unblocked, the input reached EOF, or the peer acknowledged the last byte.
  reactor::Duration receive_idle_time{};
  // Time since the input produced data or reached EOF, or the command exited.
  reactor::Duration input_idle_time{};
  reactor::Duration time_since_peer_eof{};
};

// The next step of a Session.
enum class Action {
  wait,
  wait_for_delivery,
  wait_for_output,
  half_close,
  abandon_input,
  // The only successful termination.
  close,
  // These reset the connection immediately (CloseMode::reset).
  fail_local_output,
  fail_idle,
  // These deliver the input that was already read, then reset (CloseMode::flush_then_reset).
  fail_local_input,
  fail_child,
  preempt,
  fail_incomplete,
};

Action decide_next_action(const TerminationPolicy& policy, const SessionState& state);
// Returns the delay after which decide_next_action() may change its result without an event, or kForever.
reactor::Duration get_recheck_delay(const TerminationPolicy& policy, const SessionState& state);

}  // namespace commands
