#include "commands/common/session/exec_session.h"

#include <utility>

namespace commands {

using State = reactor::ProcessTerminator::State;

ExecSession::ExecSession(std::unique_ptr<reactor::Process> process, LocalEndpoint::StreamConfig input,
                         reactor::Channel& peer, Session::Config config)
    : loop_(peer.loop()),
      process_(std::move(process)),
      terminator_(
          loop_, *process_, [this] { on_process_tree_stopped(); }, [this] { reset_peer(); }),
      description_(config.description),
      on_complete_(std::move(config.on_complete)) {
  input.stream = process_->take_stdout();
  input.kind = reactor::StdioKind::pipe;
  local_ = LocalEndpoint::open(
      loop_, std::move(input),
      {.stream = process_->take_stdin(), .kind = reactor::StdioKind::pipe, .may_stop_reading = true});
  process_->set_exit_listener([this](int status) { on_process_exit(status); });
  config.local = local_;
  config.has_child = true;
  config.on_peer_failed = [this] {
    if (!failure_timer_) failure_timer_ = loop_.schedule(kTerminateDelay, [this] { stop_after({}); });
  };
  config.on_complete = [this](CommandResult result) { on_session_complete(std::move(result)); };
  session_ = &Session::add_to(peer, std::move(config));
}

void ExecSession::on_process_exit(int status) {
  exit_status_ = status;
  if (session_) {
    session_->on_child_exit(status);
  } else {
    complete_if_finished();
  }
}

void ExecSession::on_session_complete(CommandResult result) {
  session_ = nullptr;
  // Over TLS, a reset that follows both close_notify alerts is not a failure.
  if (result.is_success()) failure_timer_.cancel();
  // If the command's own exit status is the failure, descendants that have closed both pipes are left running.
  const bool has_released_pipes =
      local_->input_state() != LocalEndpoint::InputState::open && !local_->get_output_sink();
  const bool can_skip_termination =
      result.is_success() || (exit_status_ == result.exit_code() && has_released_pipes && !failure_timer_);
  if (can_skip_termination || terminator_.state() == State::stopped) return finish_stream(std::move(result));
  // The command's stdout stays open too: SIGPIPE in one stage of a shell pipeline would be EOF in the next.
  pending_failure_ = std::move(result);
  stop_after(kTerminateDelay);
  terminator_.watch_process_tree();
}

// A command that exits with status 0 on SIGTERM has not completed its output, so the reset comes before the signal.
void ExecSession::reset_peer() {
  if (session_) session_->stop();
}

void ExecSession::on_process_tree_stopped() {
  local_->abort_output();
  if (pending_failure_) {
    finish_stream(*std::exchange(pending_failure_, std::nullopt));
  } else {
    complete_if_finished();
  }
}

void ExecSession::finish_stream(CommandResult result) {
  local_->finish(std::move(result), [this](CommandResult stream_result) {
    stream_result_ = std::move(stream_result);
    complete_if_finished();
  });
}

void ExecSession::complete_if_finished() {
  const State state = terminator_.state();
  const bool has_command_exited = state == State::stopped || (state == State::running && exit_status_);
  if (!stream_result_ || !has_command_exited) return;
  const int status = exit_status_.value_or(128 + SIGKILL);
  const bool is_command_failure = stream_result_->is_success() && status != 0;
  std::exchange(on_complete_,
                nullptr)(is_command_failure ? make_child_exit_error(description_, status) : *stream_result_);
}

}  // namespace commands
