#include "reactor/process/signals.h"

#include <sys/signalfd.h>

#include <csignal>
#include <optional>
#include <system_error>
#include <thread>

namespace reactor {
namespace {

sigset_t make_signal_set(const std::vector<int>& signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// Blocks `signals` on this thread, as signalfd() requires.
UniqueFd open_signal_fd(const std::vector<int>& signals) {
  const sigset_t set = make_signal_set(signals);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return UniqueFd(check_syscall(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "cannot watch for signals"));
}

}  // namespace

SignalWatcher::SignalWatcher(EventLoop& loop, const std::vector<int>& signals, Callback<void(int)> on_signal)
    : signal_fd_(open_signal_fd(signals)),
      watcher_(loop, signal_fd_.get(), [fd = signal_fd_.get(), on_signal = std::move(on_signal)]() mutable {
        signalfd_siginfo info{};
        if (read(fd, &info, sizeof info) > 0) on_signal(static_cast<int>(info.ssi_signo));
      }) {}

ScopedSignalUnblock::ScopedSignalUnblock() {
  const sigset_t set = make_signal_set({SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGALRM});
  pthread_sigmask(SIG_UNBLOCK, &set, &previous_mask_);
}

ScopedSignalUnblock::~ScopedSignalUnblock() { pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

sigset_t block_asynchronous_signals() {
  sigset_t blocked;
  sigset_t previous_mask;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous_mask);
  return previous_mask;
}

void start_helper_thread(Task task) {
  // The new thread inherits this mask.
  const sigset_t previous_mask = block_asynchronous_signals();
  std::optional<Error> error;
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error& cause) {
    error = Error::from_errno(cause.code().value()).with_context("cannot start a thread");
  }
  pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
  if (error) throw Error(*error);
}

bool is_signal_ignored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool is_stop_signal_pending() {
  sigset_t pending;
  sigpending(&pending);
  const auto is_pending = [&pending](int signal) { return sigismember(&pending, signal) == 1; };
  return is_pending(SIGINT) || is_pending(SIGTERM) || is_pending(SIGQUIT) ||
         (is_pending(SIGHUP) && !is_signal_ignored(SIGHUP));
}

void take_default_action(int signal) {
  const sigset_t set = make_signal_set({signal});
  sigset_t previous_mask;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &set, &previous_mask);
  pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
}

}  // namespace reactor
