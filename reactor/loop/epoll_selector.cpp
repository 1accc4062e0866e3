#include "reactor/loop/epoll_selector.h"

#include <poll.h>

#include <algorithm>
#include <bit>
#include <climits>

#include "reactor/base/error.h"

namespace reactor {
namespace {

using namespace std::chrono_literals;

std::uint32_t to_epoll_events(Events interest) {
  return (interest & kReadable ? EPOLLIN : 0U) | (interest & kWritable ? EPOLLOUT : 0U);
}

Events from_epoll_events(std::uint32_t events) {
  return static_cast<Events>((events & EPOLLIN ? kReadable : 0) | (events & EPOLLOUT ? kWritable : 0) |
                             (events & (EPOLLERR | EPOLLHUP) ? kHangup : 0));
}

}  // namespace

EpollSelector::EpollSelector(std::size_t max_key_count)
    : epoll_fd_(check_syscall(epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll instance")),
      events_(max_key_count) {}

void EpollSelector::add(int fd, SelectionKey key, Events interest) {
  if (call_epoll_ctl(EPOLL_CTL_ADD, fd, key, interest) == 0) return;
  if (errno != EPERM) throw Error::from_errno().with_context("cannot add a descriptor to epoll");
  always_ready_[fd] = {key, interest};
}

void EpollSelector::modify(int fd, SelectionKey key, Events interest) {
  if (const auto file = always_ready_.find(fd); file != always_ready_.end()) {
    file->second.events = interest;
  } else {
    check_syscall(call_epoll_ctl(EPOLL_CTL_MOD, fd, key, interest), "cannot modify a descriptor in epoll");
  }
}

void EpollSelector::remove(int fd) {
  // This fails if `fd` is already closed. If a duplicate then keeps it in the set, KeyRegistry rebuilds the selector.
  if (always_ready_.erase(fd) == 0) call_epoll_ctl(EPOLL_CTL_DEL, fd, {}, 0);
}

std::span<const ReadyKey> EpollSelector::select(Duration timeout) {
  ready_keys_.clear();
  for (const auto& [fd, file] : always_ready_) {
    if (file.events != 0) ready_keys_.push_back(file);
  }
  const int timeout_ms = ready_keys_.empty() ? prepare_wait_timeout(timeout) : 0;
  for (const epoll_event& event : wait_for_events(timeout_ms)) {
    ready_keys_.push_back(
        {std::bit_cast<SelectionKey>(std::uint64_t{event.data.u64}), from_epoll_events(event.events)});
  }
  return ready_keys_;
}

std::span<const epoll_event> EpollSelector::wait_for_events(int timeout_ms) {
  const auto max_event_count = static_cast<int>(events_.size());
  int event_count = epoll_wait(epoll_fd_.get(), events_.data(), max_event_count, timeout_ms);
  // SIGCONT interrupts the wait too. What arrived while the process was stopped must precede the overdue timers.
  while (event_count < 0 && errno == EINTR)
    event_count = epoll_wait(epoll_fd_.get(), events_.data(), max_event_count, 0);
  return std::span(events_).first(static_cast<std::size_t>(check_syscall(event_count, "epoll_wait failed")));
}

int EpollSelector::call_epoll_ctl(int operation, int fd, SelectionKey key, Events interest) {
  epoll_event event{.events = to_epoll_events(interest), .data = {.u64 = std::bit_cast<std::uint64_t>(key)}};
  return epoll_ctl(epoll_fd_.get(), operation, fd, &event);
}

// Returns the timeout for epoll_wait(), whose resolution is 1 ms. So that timers fire on time, a shorter `timeout` is
// spent here in ppoll(), and the result is 0.
int EpollSelector::prepare_wait_timeout(Duration timeout) {
  if (timeout == kForever) return -1;
  if (timeout > 0ns && timeout < 1ms) {
    pollfd request{.fd = epoll_fd_.get(), .events = POLLIN, .revents = 0};
    const timespec precise_timeout{.tv_sec = 0, .tv_nsec = timeout.count()};
    ppoll(&request, 1, &precise_timeout, nullptr);
  }
  return static_cast<int>(std::clamp<Duration::rep>(timeout / 1ms, 0, INT_MAX));
}

}  // namespace reactor
