#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "commands/common/session/local_endpoint.h"
#include "commands/common/session/termination.h"
#include "reactor/handlers/idle_timeout_handler.h"

namespace commands {

// Connects a peer to a LocalEndpoint with two Forwarders. It collects the events of both sides into a SessionState,
// and performs the action that decide_next_action() returns for its TerminationPolicy.
//
// In the overrides of Handler, "input" and "output" are those of the peer's socket. Everywhere else they are those of
// the LocalEndpoint. The "child" is the command of --exec.
class Session final : public reactor::Handler {
 public:
  // The maximum stall timeout for Action::preempt, which resets the peer because another client is waiting.
  static constexpr reactor::Duration kPreemptionStallTimeout = std::chrono::seconds(10);

  struct Config {
    std::shared_ptr<LocalEndpoint> local;
    TerminationPolicy policy;
    // For messages, such as "connection to HOST PORT".
    std::string description;
    // Called once the peer's channel has closed. After a failure, `local` may still have data to write.
    reactor::Callback<void(CommandResult)> on_complete;
    // Called as soon as the connection has failed, which may be long before its remaining input has been written.
    reactor::Task on_peer_failed = nullptr;
    // Whether `local` is a command, whose exit status is passed to on_child_exit().
    bool has_child = false;
  };

  // Appends the forwarders and the session to the pipeline of `peer`. The session starts at on_active(), and the
  // returned reference is valid until Config::on_complete returns.
  static Session& add_to(reactor::Channel& peer, Config config);
  Session(Config config, reactor::ForwardingSink& peer_sink, reactor::Forwarder& inbound);

  void on_child_exit(int status);
  void set_client_waiting(bool is_waiting);
  // Graceful shutdown: completes the data in transit, without waiting for more.
  void begin_drain();
  // Resets the connection immediately, for example when the drain timeout expires.
  void stop();

 private:
  enum class Stage { inactive, active, closing };

  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }
  void on_active() override;
  // Reached only after the local output has closed or failed, which removes `inbound_`. The write then only records the
  // data loss, so the payload may be DiscardedBytes.
  void on_read(reactor::Payload payload) override { config_.local->write(std::move(payload)); }
  void on_read_complete() override;
  void on_input_closed() override;
  void on_writability_changed() override;
  void on_delivered() override;
  void on_failover() override;
  void on_loop_shutdown() override {}
  void on_output_failed(const reactor::Error& error) override;
  void on_inactive(const reactor::Error* error) override;
  void on_write(reactor::Payload payload) override;

  void on_local_change(LocalEndpoint::Change change);
  void on_idle_timeout();
  void restart_peer_idle_time();
  void on_local_input_eof();
  void collect_state();
  void apply_termination_rules();
  bool perform_action(Action action);
  void schedule_recheck();
  void close_peer(reactor::CloseMode mode, std::optional<CommandResult> failure, reactor::Duration stall_timeout);
  CommandResult make_connection_error(const reactor::Error& error) const;
  CommandResult make_shutdown_error() const;

  Config config_;
  reactor::ForwardingSink& peer_sink_;
  // Forwards from the peer to the output. Null after the peer's EOF, or once the output has closed or failed.
  reactor::Forwarder* inbound_;
  reactor::IdleTimeoutHandler* idle_timeout_handler_ = nullptr;

  Stage stage_ = Stage::inactive;
  SessionState state_;
  int command_exit_status_ = 0;
  reactor::Instant last_receive_time_;
  reactor::Instant last_input_time_;
  reactor::Instant peer_eof_time_;
  reactor::Instant recheck_time_ = reactor::kNever;
  reactor::Timer recheck_timer_;
  std::optional<reactor::Error> peer_send_error_;
  // The first failure, which becomes the session's result.
  std::optional<CommandResult> failure_;
};

// Returns the result for a command that exited with a nonzero `status`.
CommandResult make_child_exit_error(const std::string& description, int status);

}  // namespace commands
