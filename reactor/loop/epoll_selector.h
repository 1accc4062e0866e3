#pragma once

#include <sys/epoll.h>

#include <map>
#include <vector>

#include "reactor/base/unique_fd.h"
#include "reactor/loop/selector.h"

namespace reactor {

// The Selector that a loop uses by default: level-triggered epoll(7).
class EpollSelector final : public Selector {
 public:
  explicit EpollSelector(std::size_t max_key_count);

  void add(int fd, SelectionKey key, Events interest) override;
  void modify(int fd, SelectionKey key, Events interest) override;
  void remove(int fd) override;
  std::span<const ReadyKey> select(Duration timeout) override;

 private:
  std::span<const epoll_event> wait_for_events(int timeout_ms);
  int call_epoll_ctl(int operation, int fd, SelectionKey key, Events interest);
  int prepare_wait_timeout(Duration timeout);

  UniqueFd epoll_fd_;
  // epoll rejects regular files and /dev/null with EPERM. They are reported as always ready, as poll(2) does.
  std::map<int, ReadyKey> always_ready_;
  std::vector<epoll_event> events_;
  std::vector<ReadyKey> ready_keys_;
};

}  // namespace reactor
