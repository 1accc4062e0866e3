#include "reactor/loop/wakeup.h"

#include <sys/eventfd.h>

namespace reactor {

Wakeup::Wakeup(Counter& wakeup_counter)
    : event_fd_(check_syscall(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd")),
      wakeup_counter_(wakeup_counter) {}

void Wakeup::wake() {
  if (is_asleep_.exchange(false)) eventfd_write(event_fd_.get(), 1);
}

void Wakeup::on_ready(Events /*events*/) {
  eventfd_t write_count = 0;
  if (eventfd_read(event_fd_.get(), &write_count) == 0) wakeup_counter_.add(write_count);
}

}  // namespace reactor
