#include "commands/common/terminal/terminal_signals.h"

#include <termios.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>

#include "reactor/process/terminal.h"

namespace commands {
namespace {

using namespace std::chrono_literals;

constexpr std::array kFatalSignals{SIGABRT, SIGBUS, SIGFPE,  SIGILL,  SIGIO,   SIGPROF,
                                   SIGPWR,  SIGSYS, SIGSEGV, SIGTRAP, SIGXCPU, SIGVTALRM};

constexpr reactor::Duration kForegroundPollInterval = 200ms;

// Global, because the signal handlers use them.
pthread_t loop_thread;
std::atomic<int> modified_terminal_fd = -1;
termios original_modes;

// A thread that was started before the SignalWatcher does not block the signal, so the kernel may deliver it there.
void forward_to_loop_thread(int signal) { pthread_kill(loop_thread, signal); }

void restore_terminal_and_reraise(int signal) {
  tcsetattr(modified_terminal_fd, TCSANOW, &original_modes);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::vector<int> get_watched_signals() {
  std::vector signals{SIGWINCH, SIGCONT};
  if (!reactor::is_signal_ignored(SIGTSTP)) signals.push_back(SIGTSTP);
  return signals;
}

}  // namespace

TerminalSignals::TerminalSignals(reactor::EventLoop& loop, int terminal_fd, Listener& listener)
    : loop_(loop),
      terminal_fd_(terminal_fd),
      listener_(listener),
      watched_signals_(get_watched_signals()),
      signal_watcher_(loop, watched_signals_, [this](int signal) { on_signal(signal); }) {
  loop_thread = pthread_self();
  for (const int signal : watched_signals_) std::signal(signal, forward_to_loop_thread);
  for (const int signal : kFatalSignals) std::signal(signal, restore_terminal_and_reraise);
  acquire_when_in_foreground();
}

TerminalSignals::~TerminalSignals() {
  modified_terminal_fd = -1;
  sigset_t signal_set;
  sigemptyset(&signal_set);
  for (const int signal : watched_signals_) {
    std::signal(signal, SIG_DFL);
    sigaddset(&signal_set, signal);
  }
  // The session may outlive the editor, and Ctrl-Z must still stop the process.
  pthread_sigmask(SIG_UNBLOCK, &signal_set, nullptr);
}

void TerminalSignals::on_signal(int signal) {
  if (signal == SIGWINCH) return listener_.on_resize();
  if (signal == SIGTSTP) {
    listener_.release_terminal();
    modified_terminal_fd = -1;
    reactor::take_default_action(SIGTSTP);
    std::signal(SIGTSTP, forward_to_loop_thread);
  }
  acquire_when_in_foreground();
}

void TerminalSignals::acquire_when_in_foreground() {
  if (reactor::is_background_job(terminal_fd_)) {
    // Polls, because no signal is sent when a running job is moved to the foreground.
    foreground_poll_timer_ = loop_.schedule(kForegroundPollInterval, [this] { acquire_when_in_foreground(); });
    return;
  }
  foreground_poll_timer_.cancel();
  // SIGSTOP cannot be caught, so the listener may still hold a terminal whose modes the shell has replaced.
  listener_.release_terminal();
  if (tcgetattr(terminal_fd_, &original_modes) == 0) modified_terminal_fd = terminal_fd_;
  listener_.acquire_terminal();
}

}  // namespace commands
