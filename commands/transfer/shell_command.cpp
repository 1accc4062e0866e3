#include "commands/transfer/shell_command.h"

#include <fmt/format.h>

#include <utility>

namespace commands::transfer {

using reactor::ChildProcess;

void ShellCommand::start(ChildProcess::Piped piped, reactor::Callback<void(reactor::UniqueFd)> on_started) {
  try {
    process_.emplace(loop_, reaper_, command_, std::vector<std::string>(), ChildProcess::Isolation::none, piped);
    process_->set_exit_listener([this](int status) { on_exit(status); });
    on_started(piped == ChildProcess::Piped::stdin_only ? process_->take_stdin_fd() : process_->take_stdout_fd());
  } catch (const reactor::Error& error) {
    // The caller is a state machine in the middle of a step.
    loop_.execute_after_turn([this, error] { on_failure_(error.with_context("cannot run the command")); });
  }
}

void ShellCommand::on_exit(int status) {
  exit_status_ = status;
  if (status != 0) return on_failure_(reactor::Error(fmt::format("the command exited with status {}", status)));
  if (on_success_) std::exchange(on_success_, nullptr)();
}

void ShellCommand::wait_for_success(reactor::Task listener) {
  is_stream_complete_ = true;
  if (exit_status_ == 0) return listener();
  on_success_ = std::move(listener);
}

void ShellCommand::stop(reactor::Task on_stopped) {
  on_success_ = nullptr;
  if (!process_ || (is_stream_complete_ && exit_status_)) return on_stopped();
  terminator_.emplace(loop_, *process_, std::move(on_stopped)).terminate_after({});
}

}  // namespace commands::transfer
