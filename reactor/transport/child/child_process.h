#pragma once

#include <csignal>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reactor/channel/stream.h"
#include "reactor/transport/child/child_reaper.h"

namespace reactor {

// The interface to a running command and its descendants. Tests implement it with a fake.
class Process : NonCopyable {
 public:
  virtual ~Process() = default;

  virtual std::unique_ptr<Stream> take_stdin() = 0;
  virtual std::unique_ptr<Stream> take_stdout() = 0;
  // `listener` receives the exit status, or 128 plus the signal number. It may destroy this object.
  virtual void set_exit_listener(Callback<void(int)> listener) = 0;
  // Sends `signal` to the command and all its descendants. They are stopped until all have been signaled.
  virtual void signal_tree(int signal) = 0;
  // Calls `listener` when the command and all its descendants have exited, and never before this returns. It may
  // destroy this object.
  virtual void call_when_tree_exits(Task listener) = 0;
};

// A shell command with pipes for its stdin and stdout. If the shell outlives this object or this process, it gets
// SIGKILL.
class ChildProcess final : public Process {
 public:
  // The number of descriptors that the constructor has open at the same time.
  static constexpr std::size_t kFdCount = 4;

  enum class Isolation {
    // The command stays in this process group, so it can use the terminal. Every orphan counts as its descendant.
    none,
    // The command leads a new session, which distinguishes its orphans from those of other commands.
    session,
  };

  // The command inherits a descriptor that is not piped.
  enum class Piped { stdin_and_stdout, stdin_only, stdout_only };

  // `variables` are added to the environment, each as NAME=VALUE.
  ChildProcess(EventLoop& loop, ChildReaper& reaper, const std::string& command,
               const std::vector<std::string>& variables, Isolation isolation, Piped piped = Piped::stdin_and_stdout);
  ~ChildProcess() override;

  std::unique_ptr<Stream> take_stdin() override;
  std::unique_ptr<Stream> take_stdout() override;
  // The same pipes, as blocking descriptors.
  UniqueFd take_stdin_fd() { return std::move(stdin_); }
  UniqueFd take_stdout_fd() { return std::move(stdout_); }
  void set_exit_listener(Callback<void(int)> listener) override { on_exit_ = std::move(listener); }
  void signal_tree(int signal) override;
  void call_when_tree_exits(Task listener) override;

 private:
  int reap();
  bool has_process_group() const;
  bool is_descendant(pid_t orphan) const;

  ChildReaper& reaper_;
  Isolation isolation_;
  pid_t pid_ = 0;
  // Open until the shell has been reaped.
  UniqueFd pidfd_;
  std::optional<FdWatcher> watcher_;
  Callback<void(int)> on_exit_;
  UniqueFd stdin_;
  UniqueFd stdout_;
  // The link target of the command's stdin pipe in /proc/PID/fd.
  std::string stdin_link_;
  // The processes that signal_tree() has found. They may have left the session since.
  std::set<pid_t> known_descendants_;
  std::optional<ChildReaper::Subscription> subscription_;
};

// Replaces this process with a program from PATH. It returns only if that fails.
Error exec_program(std::vector<std::string> arguments);

}  // namespace reactor
