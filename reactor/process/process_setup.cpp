#include "reactor/process/process_setup.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "reactor/base/unique_fd.h"

namespace reactor {
namespace {

// The settings that prepare_process() changes, saved for restore_process().
struct InheritedState {
  sigset_t signal_mask;
  sighandler_t sigpipe_handler;
  sighandler_t sigxfsz_handler;
  rlimit fd_limit;
};

InheritedState inherited_state;

// Opens placeholders for closed stdio descriptors, so that no socket becomes descriptor 0, 1 or 2.
void reserve_stdio() {
  // open() returns the lowest free number, which is `fd`.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open_stdio_placeholder(fd);
  }
}

}  // namespace

int open_stdio_placeholder(int fd) {
  const int null_device = open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  // An empty root has no /dev/null. Reads and writes of an O_PATH descriptor fail with EBADF too.
  return null_device >= 0 ? null_device : open("/", O_PATH);
}

void prepare_process() {
  reserve_stdio();
  // SIGUSR1 requests statistics. Block it, because its default action would kill the process before its watcher exists.
  sigset_t blocked_signals;
  sigemptyset(&blocked_signals);
  sigaddset(&blocked_signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &blocked_signals, &inherited_state.signal_mask);
  inherited_state.sigpipe_handler = std::signal(SIGPIPE, SIG_IGN);
  inherited_state.sigxfsz_handler = std::signal(SIGXFSZ, SIG_IGN);
  getrlimit(RLIMIT_NOFILE, &inherited_state.fd_limit);
  const rlimit raised_limit{inherited_state.fd_limit.rlim_max, inherited_state.fd_limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised_limit);
}

void grow_fd_table() {
  constexpr rlim_t kFdTableSize = 65536;
  const UniqueFd highest_fd(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC,
                                  static_cast<int>(std::min(kFdTableSize, inherited_state.fd_limit.rlim_max)) - 1));
}

void restore_process() {
  setrlimit(RLIMIT_NOFILE, &inherited_state.fd_limit);
  std::signal(SIGPIPE, inherited_state.sigpipe_handler);
  std::signal(SIGXFSZ, inherited_state.sigxfsz_handler);
  std::signal(SIGUSR1, std::signal(SIGUSR1, SIG_IGN));  // Discards a pending SIGUSR1.
  pthread_sigmask(SIG_SETMASK, &inherited_state.signal_mask, nullptr);
}

}  // namespace reactor
