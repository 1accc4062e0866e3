#include "reactor/transport/child/child_reaper.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <charconv>
#include <filesystem>
#include <ranges>
#include <string>

#include "reactor/base/read_file.h"

namespace reactor {
namespace {

bool is_proc_usable() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self", ignored) == std::to_string(getpid());
}

}  // namespace

ChildReaper::ChildReaper(EventLoop& loop)
    : loop_(loop),
      has_proc_(is_proc_usable()),
      signal_watcher_(loop, {SIGCHLD}, [this](int /*signal*/) { reap_orphans(); }) {
  // With an inherited SIG_IGN, the kernel would discard the children's exit statuses.
  std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  inherited_pids_.insert_range(list_children(getpid()));
}

void ChildReaper::remove_owned(pid_t pid) {
  owned_pids_.erase(pid);
  reap_orphans();
}

void ChildReaper::reap_orphans() {
  for (;;) {
    siginfo_t exited{};
    waitid(P_ALL, 0, &exited, WEXITED | WNOHANG | WNOWAIT);
    // waitid() keeps returning an owned zombie, so the others wait until remove_owned().
    if (exited.si_pid == 0 || owned_pids_.contains(exited.si_pid)) break;
    waitpid(exited.si_pid, nullptr, 0);
    inherited_pids_.erase(exited.si_pid);
  }
  schedule_notification();
}

std::vector<pid_t> ChildReaper::list_orphans() const {
  std::vector<pid_t> children = list_children(getpid());
  std::erase_if(children, [this](pid_t pid) { return owned_pids_.contains(pid) || inherited_pids_.contains(pid); });
  return children;
}

std::vector<pid_t> ChildReaper::list_children(pid_t parent) const {
  std::vector<pid_t> children;
  if (!has_proc_) return children;
  std::error_code error;
  std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", parent), error);
  for (; !error && thread != std::default_sentinel; thread.increment(error)) {
    const std::string text = read_file(thread->path() / "children");
    for (const auto pid_text : std::views::split(text, ' ')) {
      pid_t pid = 0;
      std::from_chars(pid_text.data(), pid_text.data() + pid_text.size(), pid);
      if (pid > 0) children.push_back(pid);
    }
  }
  return children;
}

ChildReaper::Subscription ChildReaper::subscribe(Listener listener) {
  const Subscription subscription = listeners_.insert(listeners_.end(), std::move(listener));
  schedule_notification();
  return subscription;
}

// One listing serves all listeners, however many children have exited in this turn.
void ChildReaper::schedule_notification() {
  if (listeners_.empty() || notification_timer_) return;
  notification_timer_ = loop_.schedule(Duration::zero(), [this] {
    notification_timer_.cancel();
    const std::vector<pid_t> orphans = list_orphans();
    for (auto listener = listeners_.begin(); listener != listeners_.end();) (*listener++)(orphans);
  });
}

}  // namespace reactor
