#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "commands/common/session/session.h"
#include "reactor/transport/child/process_terminator.h"

namespace commands {

// A Session whose local endpoint is a child process. It completes once the connection has closed and the command has
// exited.
//
// The command reads EOF only at the end of a complete stream. After a failure its stdin stays open until it and all
// its descendants have been stopped, so that `cat > tmp && mv tmp final` cannot commit a truncated file.
class ExecSession : reactor::NonCopyable {
 public:
  // The delay between a failure and SIGTERM, in which the command can process the data that was received.
  static constexpr reactor::Duration kTerminateDelay = std::chrono::milliseconds(1500);

  // `input` provides the filters for the command's stdout. `config.on_complete` may destroy this object.
  ExecSession(std::unique_ptr<reactor::Process> process, LocalEndpoint::StreamConfig input, reactor::Channel& peer,
              Session::Config config);

  // Resets the connection and terminates the command, unless both finish within `delay`. A later call can only move
  // the deadline earlier.
  void stop_after(reactor::Duration delay) { terminator_.terminate_after(delay); }

 private:
  void on_process_exit(int status);
  void on_session_complete(CommandResult result);
  void reset_peer();
  void on_process_tree_stopped();
  void finish_stream(CommandResult result);
  void complete_if_finished();

  reactor::EventLoop& loop_;
  std::unique_ptr<reactor::Process> process_;
  reactor::ProcessTerminator terminator_;
  std::shared_ptr<LocalEndpoint> local_;
  std::string description_;
  reactor::Callback<void(CommandResult)> on_complete_;
  // Cleared when the session reports its result, in the on_inactive() of the peer's channel.
  Session* session_ = nullptr;

  // Starts when the connection fails, and limits the time for writing its remaining data to the command.
  reactor::Timer failure_timer_;
  std::optional<int> exit_status_;
  // The session's failure, held until the process tree has stopped.
  std::optional<CommandResult> pending_failure_;
  // Set once the peer and both pipes are closed.
  std::optional<CommandResult> stream_result_;
};

}  // namespace commands
