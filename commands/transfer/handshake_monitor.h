#pragma once

#include <chrono>
#include <cstddef>
#include <list>

#include "commands/common/log/log.h"
#include "reactor/channel/channel.h"

namespace commands::transfer {

// Watches a receiver's connections until they are authenticated. It bounds their number, and logs those that fail.
class HandshakeMonitor : reactor::NonCopyable {
 public:
  // Past this, the oldest is reset, so that idle clients cannot block a sender.
  static constexpr std::size_t kMaxHandshakeCount = 128;

  // Adds a handler, which belongs behind the TlsHandler.
  void watch_handshake(reactor::Channel& channel);

 private:
  class Watcher;

  std::list<reactor::Channel*> channels_;
  RateLimitedLogger failure_log_{std::chrono::seconds(1)};
};

}  // namespace commands::transfer
