// connect and listen, once connected: a Session between a peer and a LocalEndpoint, or with -k several in sequence.

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <utility>

#include "commands/common/session/session.h"
#include "tests/simulation/simulation.h"

namespace simulation {
namespace {

using namespace std::chrono_literals;
using commands::CommandResult;
using commands::kFirstInputTimeout;
using commands::kHalfCloseDelay;
using commands::kPreemptionIdleTime;
using commands::LocalEndpoint;
using commands::Session;
using commands::TerminationPolicy;
using reactor::StdioKind;
using HalfClose = TerminationPolicy::HalfClose;
using InputWait = TerminationPolicy::InputWait;

// A way in which one side blocks, possibly forever. Each is used only with a policy that still guarantees termination.
enum class Behavior {
  none,
  peer_replies_to_eof,
  peer_never_sends_eof,
  peer_never_reads,
  input_starts_late,
  input_never_ends,
  input_ends_with_output,
  output_waits_for_input,
  output_reader_closes,
  count
};

class StreamScenario {
 public:
  explicit StreamScenario(Simulation& simulation) : simulation_(simulation) {
    choose_policy();
    choose_behavior();
    open_local_endpoint();
    serve_next_peer();
    if (random_.is_one_in(16)) simulation_.schedule_task(simulation_.generate_duration(), [this] { handle_signal(); });
    simulation_.before_select = [this] { check_half_close(); };
    simulation_.run();
    for (const Connection& connection : connections_) check_connection(connection);
    check_result();
  }

 private:
  struct Connection {
    SimulatedPeer* peer;
    Instant start_time;
    // The range of stdin that was read for this peer.
    std::size_t input_begin = 0;
    std::size_t input_end = 0;
    std::size_t received_bytes = 0;
    // Null after the session has ended.
    Session* session = nullptr;
    bool is_client_waiting = false;
    int status = -1;
    Instant end_time = {};
  };

  bool is_keep_open() const { return policy_.keeps_output_open; }
  bool has_input() const { return input_kind_ != StdioKind::null_device; }
  bool is_interrupted() const { return status_ == 128 + SIGINT; }
  std::size_t get_input_offset() const { return input_ ? input_->descriptor.bytes_read : 0; }

  bool expects_half_close() const {
    return policy_.half_close == HalfClose::always || (policy_.half_close == HalfClose::after_input && has_input());
  }

  void choose_policy() {
    policy_.half_close = random_.pick_one({HalfClose::after_input, HalfClose::always, HalfClose::never});
    if (random_.is_one_in(3)) policy_.quit_after = random_.is_one_in(3) ? 0s : simulation_.generate_duration() + 20ms;
    if (random_.is_one_in(3))
      policy_.idle_timeout = random_.is_one_in(3) ? 60s : simulation_.generate_duration() + 20ms;
    policy_.is_receiver = !random_.is_one_in(3);
    if (!policy_.is_receiver) return;
    policy_.input_wait =
        random_.pick_one({InputWait::until_eof, InputWait::once_started, InputWait::until_eof_unless_idle});
    policy_.keeps_output_open = policy_.input_wait == InputWait::once_started;
  }

  void choose_behavior() {
    behavior_ = static_cast<Behavior>(random_.next_below(static_cast<std::size_t>(Behavior::count)));
    if (!can_terminate_with(behavior_)) behavior_ = Behavior::none;
    const bool peer_sends_eof =
        behavior_ != Behavior::peer_never_sends_eof && behavior_ != Behavior::output_reader_closes;
    hides_acknowledgements_ = peer_sends_eof && random_.is_one_in(6);
    simulation_.trace(fmt::format(
        "behavior {}, half-close {}, -q {}, -w {}, receiver {}, input wait {}, stdin kind {}, hides ACKs {}",
        std::to_underlying(behavior_), std::to_underlying(policy_.half_close),
        reactor::to_seconds(policy_.quit_after.value_or(-1s)), reactor::to_seconds(policy_.idle_timeout),
        policy_.is_receiver, std::to_underlying(policy_.input_wait), std::to_underlying(input_kind_),
        hides_acknowledgements_));
  }

  bool can_terminate_with(Behavior behavior) const {
    const bool has_timeout = policy_.idle_timeout > 0s;
    const bool is_input_unused =
        policy_.input_wait == InputWait::until_eof_unless_idle && !first_reply_.empty() && input_text_.empty();
    switch (behavior) {
      case Behavior::peer_replies_to_eof: return expects_half_close();
      case Behavior::peer_never_sends_eof:
        return has_timeout || (policy_.quit_after && (has_input() || !policy_.is_receiver));
      case Behavior::peer_never_reads: return has_timeout;
      case Behavior::input_starts_late: return true;
      case Behavior::input_never_ends:
        return has_timeout || is_keep_open() || is_input_unused || input_kind_ == StdioKind::terminal;
      default: return !is_keep_open();
    }
  }

  void open_local_endpoint() {
    LocalEndpoint::StreamConfig input{nullptr, input_kind_};
    if (has_input()) {
      input_ = &simulation_.add_peer("stdin", FakeDescriptor::Kind::source, input_text_, 0);
      if (random_.is_one_in(10)) input_->fail_after(random_.next_below(input_text_.size() + 1), EIO);
      if (behavior_ == Behavior::input_starts_late) {
        input_->may_send = SimulatedPeer::never;
        simulation_.schedule_task(kFirstInputTimeout + simulation_.generate_duration(),
                                  [this] { input_->may_send = SimulatedPeer::always; });
      }
      if (behavior_ == Behavior::input_never_ends) input_->may_send_eof = SimulatedPeer::never;
      if (behavior_ == Behavior::input_ends_with_output)
        input_->may_send_eof = [this] { return output_->descriptor.is_closed; };
      input.stream = std::make_unique<support::FakeStream>(input_->descriptor);
    }
    output_ = &simulation_.add_peer("stdout", FakeDescriptor::Kind::sink, {},
                                    first_reply_.size() + (is_keep_open() ? 600'000 : 0));
    output_->descriptor.reports_in_flight = random_.is_one_in(3);
    if (random_.is_one_in(30)) output_->descriptor.error_on_close = EDQUOT;
    if (random_.is_one_in(8))
      output_->fail_after(random_.next_below(first_reply_.size() + 1), random_.pick_one({EPIPE, ENOSPC}));
    if (behavior_ == Behavior::output_reader_closes) output_->fail_after(first_reply_.size(), EPIPE);
    if (behavior_ == Behavior::output_waits_for_input) {
      output_->may_acknowledge = [this] {
        const FakeDescriptor& peer = connections_.front().peer->descriptor;
        return peer.acknowledged_bytes == input_text_.size() || peer.has_failed || peer.is_closed;
      };
    }
    local_endpoint_ =
        LocalEndpoint::open(simulation_.loop(), std::move(input),
                            {std::make_unique<support::FakeStream>(output_->descriptor), StdioKind::pipe});
  }

  void serve_next_peer() {
    const std::string_view reply = connections_.empty() ? first_reply_ : simulation_.generate_text();
    SimulatedPeer& peer = simulation_.add_peer("peer", FakeDescriptor::Kind::connection, reply, input_text_.size());
    peer.descriptor.hides_acknowledgements = hides_acknowledgements_;
    if (random_.is_one_in(5)) peer.fail_after(random_.next_below(reply.size() + input_text_.size() + 1), ECONNRESET);
    if (behavior_ == Behavior::peer_replies_to_eof) peer.may_send = [&peer] { return peer.descriptor.is_half_closed; };
    if (behavior_ == Behavior::peer_never_sends_eof || behavior_ == Behavior::output_reader_closes)
      peer.may_send_eof = SimulatedPeer::never;
    if (behavior_ == Behavior::peer_never_reads) peer.may_acknowledge = SimulatedPeer::never;
    Connection& connection = connections_.emplace_back(Connection{&peer, simulation_.loop().now(), get_input_offset()});
    support::open_channel(simulation_.loop(), peer.descriptor, [&](reactor::Channel& channel) {
      channel.add_last<ByteCounter>(connection.received_bytes);
      const auto on_finished = [this, &connection](CommandResult result) {
        on_session_end(connection, std::move(result));
      };
      connection.session = &Session::add_to(channel, {local_endpoint_, policy_, "connection", on_finished});
    });
    if (is_keep_open() && (behavior_ == Behavior::input_never_ends || random_.is_one_in(2))) {
      simulation_.schedule_task(simulation_.generate_duration(), [&connection] {
        connection.is_client_waiting = true;
        if (connection.session) connection.session->set_client_waiting(true);
      });
    }
    // A failed peer is closed as soon as stdout has consumed its remaining data.
    simulation_.require_release(
        {0s, [&peer, this] { return peer.descriptor.has_failed && output_->descriptor.get_bytes_in_flight() == 0; },
         [&peer] { return peer.descriptor.is_closed || !has_failed_visibly(peer.descriptor); },
         [this] { return output_->descriptor.acknowledged_bytes; }});
  }

  void handle_signal() {
    Session* session = connections_.back().session;
    if (!is_keep_open() || !session) return stop_command(CommandResult::make_signal_exit(SIGINT));
    simulation_.trace("the server drains");
    is_draining_ = true;
    session->begin_drain();
  }

  void on_session_end(Connection& connection, CommandResult result) {
    simulation_.trace(fmt::format("the session ends with {} {}", result.exit_code(), result.message));
    connection.session = nullptr;
    connection.status = result.exit_code();
    connection.end_time = simulation_.loop().now();
    connection.input_end = get_input_offset();
    if (status_) return;
    const bool is_output_open =
        !local_endpoint_->failure() && local_endpoint_->output_state() == LocalEndpoint::OutputState::open;
    if (is_keep_open() && is_output_open && !is_draining_ && connections_.size() < 3) return serve_next_peer();
    local_endpoint_->finish(std::move(result),
                            [this](const CommandResult& final_result) { stop_command(final_result); });
  }

  void stop_command(const CommandResult& result) {
    simulation_.trace(fmt::format("the command ends with {} {}", result.exit_code(), result.message));
    if (!status_) status_ = result.exit_code();
    simulation_.loop().shutdown_gracefully(0s);
  }

  void check_half_close() {
    const Connection& connection = connections_.back();
    const FakeDescriptor& peer = connection.peer->descriptor;
    if (!peer.is_half_closed || peer.closed_normally || peer.has_failed || hides_acknowledgements_) return;
    simulation_.require(expects_half_close(), "a half-close is sent only if the options request it");
    const bool is_deferred = policy_.is_receiver && policy_.half_close == HalfClose::after_input && input_text_.empty();
    const Duration min_delay =
        policy_.idle_timeout > 0s ? std::min(policy_.idle_timeout, kHalfCloseDelay) : kHalfCloseDelay;
    simulation_.require(!is_deferred || simulation_.loop().now() - connection.start_time >= min_delay,
                        "an empty stdin does not half-close a listener immediately");
  }

  void check_connection(const Connection& connection) {
    const FakeDescriptor& peer = connection.peer->descriptor;
    const std::string_view input =
        input_text_.substr(connection.input_begin, connection.input_end - connection.input_begin);
    simulation_.require(input.starts_with(peer.written), "the peer receives stdin in order, without duplicates");
    simulation_.require(peer.has_failed || peer.closed_normally == (connection.status == 0),
                        "status 0 is a normal close, and any other is a reset");
    if (has_seen_eof(peer)) {
      const bool is_input_complete =
          !input_ || (input_->descriptor.has_input_eof && connection.input_end == input_text_.size());
      const bool may_be_unused = input.empty() && policy_.input_wait != InputWait::until_eof;
      simulation_.require(
          peer.written == input && (is_input_complete || may_be_unused || input_kind_ == StdioKind::terminal),
          kNormalCloseInvariant);
    }
    if (connection.status == 0) check_success(connection);
    if (connection.status == 3 && !is_interrupted() && !is_draining_) check_failure(connection);
  }

  void check_success(const Connection& connection) {
    const SimulatedPeer& peer = *connection.peer;
    simulation_.require(peer.descriptor.get_bytes_in_flight() == 0,
                        "status 0 means that the peer acknowledged every byte");
    simulation_.require(connection.received_bytes >= peer.get_observable_sent_bytes(),
                        "status 0 leaves nothing unread that had arrived");
    const bool can_quit = policy_.quit_after && (has_input() || !policy_.is_receiver) &&
                          !(hides_acknowledgements_ && !peer.descriptor.written.empty());
    if (can_quit || output_->descriptor.has_failed) return;
    simulation_.require(peer.descriptor.has_input_eof && connection.received_bytes == peer.text.size(),
                        "status 0 waits for the peer's EOF");
  }

  void check_failure(const Connection& connection) {
    const SimulatedPeer& peer = *connection.peer;
    simulation_.require(connection.received_bytes >= peer.get_observable_sent_bytes(),
                        "data received before a failure is written");
    const bool may_be_preempted = connection.is_client_waiting && peer.descriptor.has_input_eof &&
                                  !peer.descriptor.written.empty() &&
                                  connection.end_time - connection.start_time >= kPreemptionIdleTime;
    if (peer.descriptor.has_failed || may_be_preempted) return;
    const Instant last_transfer = hides_acknowledgements_
                                      ? connection.start_time
                                      : std::max(connection.start_time, peer.get_last_observable_transfer_time());
    simulation_.require(policy_.idle_timeout > 0s && connection.end_time - last_transfer >= policy_.idle_timeout,
                        "status 3 requires a reset or a full timeout");
  }

  void check_result() {
    const FakeDescriptor& output = output_->descriptor;
    std::string received;
    for (const Connection& connection : connections_)
      received += connection.peer->text.substr(0, connection.received_bytes);
    simulation_.require(received.starts_with(output.written),
                        "stdout receives the peer's bytes in order, without duplicates");
    const bool is_all_written =
        output.written == received && !(output.reports_in_flight && output.get_bytes_in_flight() > 0);
    const Connection& last = connections_.back();
    simulation_.require(is_all_written || !last.peer->descriptor.closed_normally,
                        "a peer whose data was not written is reset");
    if (status_ == 0 || status_ == 3) {
      simulation_.require(is_all_written, "status 0 or 3 means that every byte received was written");
      simulation_.require(output.closed_normally ? output.error_on_close == 0 : output.pending_error == EPIPE,
                          "a failed stdout is not a success");
    }
    const bool has_stdio_failed = (input_ && input_->descriptor.has_failed) || output.pending_error == ENOSPC ||
                                  (output.closed_normally && output.error_on_close != 0);
    simulation_.require(status_ != 4 || has_stdio_failed, "status 4 requires a failure of stdin or stdout");
    simulation_.require(status_ != 128 + SIGPIPE || (output.pending_error == EPIPE && !is_all_written),
                        "status 141 requires unwritten data and a closed stdout reader");
  }

  Simulation& simulation_;
  Random& random_ = simulation_.random;
  const StdioKind input_kind_ =
      random_.pick_one({StdioKind::null_device, StdioKind::terminal, StdioKind::pipe, StdioKind::pipe});
  const std::string_view input_text_ = has_input() ? simulation_.generate_text() : "";
  const std::string_view first_reply_ = simulation_.generate_text();
  TerminationPolicy policy_;
  Behavior behavior_{};
  bool hides_acknowledgements_ = false;
  bool is_draining_ = false;
  SimulatedPeer* input_ = nullptr;
  SimulatedPeer* output_ = nullptr;
  std::shared_ptr<LocalEndpoint> local_endpoint_;
  std::deque<Connection> connections_;
  std::optional<int> status_;
};

}  // namespace

void simulate_stream(Simulation& simulation) { StreamScenario{simulation}; }

}  // namespace simulation
