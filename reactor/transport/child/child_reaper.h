#pragma once

#include <list>
#include <set>
#include <span>
#include <vector>

#include "reactor/process/signals.h"

namespace reactor {

// Makes this process a subreaper: it adopts its orphaned descendants and reaps them, as PID 1 must. No descendant can
// then leave the process tree that ChildProcess searches. Create at most one, on the main thread's loop, before any
// thread that does not block SIGCHLD.
class ChildReaper : NonCopyable {
 public:
  using Listener = Callback<void(std::span<const pid_t> orphans)>;
  using Subscription = std::list<Listener>::iterator;

  explicit ChildReaper(EventLoop& loop);

  // An owned child is left for its owner to reap, which then calls remove_owned().
  void add_owned(pid_t pid) { owned_pids_.insert(pid); }
  void remove_owned(pid_t pid);

  // Both are empty without /proc. Children that were inherited across exec() are not orphans.
  std::vector<pid_t> list_orphans() const;
  std::vector<pid_t> list_children(pid_t parent) const;

  // `listener` is called from a zero-delay timer, and again after any child exits. It may unsubscribe only itself.
  Subscription subscribe(Listener listener);
  void unsubscribe(Subscription subscription) { listeners_.erase(subscription); }

 private:
  void reap_orphans();
  void schedule_notification();

  EventLoop& loop_;
  // False if /proc is not mounted, or belongs to another PID namespace.
  bool has_proc_;
  std::set<pid_t> owned_pids_;
  std::set<pid_t> inherited_pids_;
  std::list<Listener> listeners_;
  Timer notification_timer_;
  SignalWatcher signal_watcher_;
};

}  // namespace reactor
