#include "reactor/loop/fd_watcher.h"

namespace reactor {
namespace {

// The part of an FdWatcher that the KeyRegistry owns.
struct Registration final : Attachment, Selectable {
  Registration(EventLoop& event_loop, int fd, Task task)
      : loop(event_loop), watched_fd(fd), on_readable(std::move(task)) {}

  int fd() const override { return watched_fd; }
  void on_ready(Events /*events*/) override { on_readable(); }
  void fail(const Error& error) override {
    if (loop.registry().find(key)) loop.registry().unwatch(key);
    loop.report_exception(error);
  }

  EventLoop& loop;
  int watched_fd;
  Task on_readable;
  SelectionKey key;
};

}  // namespace

FdWatcher::FdWatcher(EventLoop& loop, int fd, Task on_readable) : loop_(loop) {
  auto attachment = std::make_unique<Registration>(loop, fd, std::move(on_readable));
  Registration& registration = *attachment;
  key_ = registration.key = loop.registry().add(std::move(attachment));
  try {
    loop.registry().watch(key_, registration, kReadable);
  } catch (...) {
    loop.registry().cancel(key_);
    throw;
  }
}

FdWatcher::~FdWatcher() {
  loop_.registry().unwatch(key_);
  // This may run inside the callback, so the Registration is destroyed at the end of the turn.
  loop_.execute_after_turn([registration = loop_.registry().cancel(key_)] {});
}

}  // namespace reactor
