#pragma once

#include <optional>
#include <string>

#include "commands/transfer/file_worker.h"
#include "reactor/transport/child/process_terminator.h"

namespace commands::transfer {

// The COMMAND of --exec, with a pipe for its stdin or its stdout. Any exit status but 0 is reported as a failure.
class ShellCommand : reactor::NonCopyable {
 public:
  // Does not start the command.
  ShellCommand(reactor::EventLoop& loop, std::string command, FailureListener on_failure)
      : loop_(loop), command_(std::move(command)), on_failure_(std::move(on_failure)), reaper_(loop) {}

  // Passes this process's end of the pipe to `on_started`. An exception from either is reported as a failure.
  void start(reactor::ChildProcess::Piped piped, reactor::Callback<void(reactor::UniqueFd)> on_started);
  // Call it when the whole stream has passed the pipe. It calls `listener` once the command has exited with status 0.
  void wait_for_success(reactor::Task listener);
  // Stops the command and its descendants, unless it has exited after the whole stream. Keep the pipe open until
  // `on_stopped`, so that none of them reads EOF.
  void stop(reactor::Task on_stopped);

 private:
  void on_exit(int status);

  reactor::EventLoop& loop_;
  std::string command_;
  FailureListener on_failure_;
  reactor::ChildReaper reaper_;
  std::optional<reactor::ChildProcess> process_;
  std::optional<reactor::ProcessTerminator> terminator_;
  std::optional<int> exit_status_;
  bool is_stream_complete_ = false;
  reactor::Task on_success_;
};

}  // namespace commands::transfer
