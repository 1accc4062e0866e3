#include "reactor/transport/child/child_process.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cassert>
#include <filesystem>
#include <span>
#include <string_view>
#include <utility>

#include "reactor/process/process_setup.h"
#include "reactor/transport/file/pipe_stream.h"

namespace reactor {
namespace {

constexpr int kExecFailureStatus = 127;

// Returns a null-terminated array for execve(), which points into `strings`.
std::vector<char*> make_pointer_array(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Returns this process's environment, with `variables` added or replaced.
std::vector<std::string> make_environment(const std::vector<std::string>& variables) {
  std::vector<std::string> environment = variables;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view inherited = *entry;
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    const auto has_same_name = [name](const std::string& added) { return added.starts_with(name); };
    if (std::ranges::none_of(variables, has_same_name)) environment.emplace_back(inherited);
  }
  return environment;
}

// Uses vfork(), because posix_spawn() cannot restore RLIMIT_NOFILE and fork() copies the page tables. This process has
// no signal handlers, so the system calls before execve() are safe in the shared address space.
[[gnu::noinline]] pid_t spawn(char* const* arguments, char* const* environment, int stdin_fd, int stdout_fd,
                              bool is_session_leader) {
  const pid_t pid = vfork();  // NOLINT(*vfork)
  if (pid != 0) return pid;
  restore_process();  // NOLINT(*Vfork)
  // If this process is killed, its pipes close. The shell must not treat that EOF as the end of complete input.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (is_session_leader) setsid();
  if (dup2(stdin_fd, STDIN_FILENO) >= 0 && dup2(stdout_fd, STDOUT_FILENO) >= 0) {
    execve(arguments[0], arguments, environment);
  }
  _exit(kExecFailureStatus);
}

UniqueFd open_pidfd(pid_t pid) {
  const auto fd = static_cast<int>(syscall(SYS_pidfd_open, pid, 0));
  // A seccomp filter that predates pidfd_open() returns EPERM.
  const bool is_unsupported = fd < 0 && (errno == ENOSYS || errno == EPERM);
  return UniqueFd(check_syscall(fd, is_unsupported ? "pidfd_open needs Linux 5.3 or later" : "pidfd_open"));
}

}  // namespace

ChildProcess::ChildProcess(EventLoop& loop, ChildReaper& reaper, const std::string& command,
                           const std::vector<std::string>& variables, Isolation isolation, Piped piped)
    : reaper_(reaper), isolation_(isolation) {
  // On a kernel without pidfd_open(), throws before the command is started.
  [[maybe_unused]] static const bool is_supported = static_cast<bool>(open_pidfd(getpid()));
  Pipe input = piped == Piped::stdout_only ? Pipe() : Pipe::open(0);
  Pipe output = piped == Piped::stdin_only ? Pipe() : Pipe::open(0);
  std::vector<std::string> arguments{"/bin/sh", "-c", command};
  std::vector<std::string> environment = make_environment(variables);
  pid_ = check_syscall(spawn(make_pointer_array(arguments).data(), make_pointer_array(environment).data(),
                             input.reader ? input.reader.get() : STDIN_FILENO,
                             output.writer ? output.writer.get() : STDOUT_FILENO, isolation == Isolation::session));
  struct stat status{};
  fstat(input.reader.get(), &status);
  stdin_link_ = fmt::format("pipe:[{}]", status.st_ino);
  input.reader = {};  // This frees a descriptor for the pidfd.
  try {
    reaper_.add_owned(pid_);
    pidfd_ = open_pidfd(pid_);
    watcher_.emplace(loop, pidfd_.get(), [this] {
      const int status = reap();
      if (on_exit_) std::exchange(on_exit_, nullptr)(status);
    });
  } catch (...) {
    kill(isolation == Isolation::session ? -pid_ : pid_, SIGKILL);
    reap();
    throw;
  }
  stdin_ = std::move(input.writer);
  stdout_ = std::move(output.reader);
}

ChildProcess::~ChildProcess() {
  if (subscription_) reaper_.unsubscribe(*subscription_);
  if (!pidfd_) return;
  kill(pid_, SIGKILL);
  reaper_.remove_owned(pid_);
}

std::unique_ptr<Stream> ChildProcess::take_stdin() {
  return std::make_unique<PipeStream>(take_stdin_fd(), Stream::Kind::sink);
}

std::unique_ptr<Stream> ChildProcess::take_stdout() {
  return std::make_unique<PipeStream>(take_stdout_fd(), Stream::Kind::source);
}

int ChildProcess::reap() {
  watcher_.reset();
  pidfd_ = {};
  int status = 0;
  waitpid(pid_, &status, 0);
  reaper_.remove_owned(pid_);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

// A child in the group proves that the process group ID has not been reused.
bool ChildProcess::has_process_group() const {
  siginfo_t ignored{};
  return isolation_ == Isolation::session &&
         waitid(P_PGID, static_cast<id_t>(pid_), &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

bool ChildProcess::is_descendant(pid_t orphan) const {
  if (isolation_ == Isolation::none || getsid(orphan) == pid_ || known_descendants_.contains(orphan)) return true;
  // The orphan has left the session. It still counts if its stdin is the command's pipe, since it could read EOF.
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/0", orphan), ignored) == stdin_link_;
}

// Each process is stopped before its children are listed, so it cannot fork an unlisted child. This also prevents a
// stage of a shell pipeline from acting on the EOF caused by killing the previous stage.
void ChildProcess::signal_tree(int signal) {
  const bool has_group = has_process_group();
  if (has_group) kill(-pid_, SIGSTOP);
  std::vector<pid_t> tree = reaper_.list_orphans();
  std::erase_if(tree, [this](pid_t orphan) { return !is_descendant(orphan); });
  if (pidfd_) tree.push_back(pid_);
  for (std::size_t index = 0; index < tree.size(); ++index) {
    kill(tree[index], SIGSTOP);
    tree.append_range(reaper_.list_children(tree[index]));
  }
  known_descendants_.insert_range(tree);
  // Signaling the group works without /proc. A standard signal that is still pending is not delivered twice.
  if (has_group) tree.push_back(-pid_);
  for (const pid_t target : tree) kill(target, signal);
  for (const pid_t target : tree) kill(target, SIGCONT);
}

void ChildProcess::call_when_tree_exits(Task listener) {
  assert(!subscription_);
  subscription_ = reaper_.subscribe([this, listener = std::move(listener)](std::span<const pid_t> orphans) mutable {
    if (pidfd_ || has_process_group()) return;
    if (std::ranges::any_of(orphans, [this](pid_t orphan) { return is_descendant(orphan); })) return;
    Task on_exited = std::move(listener);
    reaper_.unsubscribe(*std::exchange(subscription_, std::nullopt));
    on_exited();
  });
}

Error exec_program(std::vector<std::string> arguments) {
  restore_process();
  execvp(arguments[0].c_str(), make_pointer_array(arguments).data());
  return Error::from_errno();
}

}  // namespace reactor
