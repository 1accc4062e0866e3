#pragma once

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "commands/common/metrics/sample.h"
#include "reactor/base/non_copyable.h"
#include "reactor/base/socket_address.h"
#include "reactor/loop/event_loop.h"

namespace commands::metrics {

// Samples the metrics of this process. It is thread-safe, and reads each loop's counters without waiting for the loop.
class ProcessSampler : reactor::NonCopyable {
 public:
  explicit ProcessSampler(std::string command) : command_(std::move(command)) {}

  // `loop` must outlive every later call on this object.
  void add_loop(reactor::EventLoop& loop);
  void add_listen_addresses(const std::vector<reactor::SocketAddress>& addresses);

  std::vector<reactor::EventLoop*> get_loops() const;
  Sample take_sample() const;

 private:
  const std::string command_;
  const reactor::Instant start_time_ = reactor::steady_now();
  mutable std::mutex mutex_;
  std::vector<reactor::EventLoop*> loops_;
  std::vector<reactor::SocketAddress> listen_addresses_;
};

// Returns HOST:PORT for IPv4, [HOST]:PORT for IPv6, or the escaped path of a Unix socket.
std::string format_address(const reactor::SocketAddress& address);

}  // namespace commands::metrics
