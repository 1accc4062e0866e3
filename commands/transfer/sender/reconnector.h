#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>

#include "reactor/loop/event_loop.h"

namespace commands::transfer {

// Starts one connection attempt, which times out by itself and is cancelled when the result is destroyed. `on_done`
// never runs before the function returns. After a success, ConnectionListener::on_connected() follows immediately.
using ConnectFunction = std::function<std::shared_ptr<void>(reactor::Callback<void(reactor::Result<>)> on_done)>;

// Decides when a sender starts connection attempts. Missing connections are opened at once and in parallel. After a
// failure, attempts start one at a time, with a growing delay. While there is no connection, one starts at least once
// a second, even if the earlier ones are still waiting for an answer.
class Reconnector : reactor::NonCopyable {
 public:
  // `on_failure` receives the error of each attempt.
  Reconnector(reactor::EventLoop& loop, ConnectFunction connect, std::function<void(const reactor::Error&)> on_failure)
      : loop_(loop), connect_(std::move(connect)), on_failure_(std::move(on_failure)) {}

  // Call it whenever a count changes, and every kTickInterval.
  void update(std::size_t connection_count, std::size_t target_count);
  // A connection has been accepted by the receiver, or has failed before that.
  void record_success();
  void record_failure();
  void cancel_attempts();

 private:
  struct Attempt {
    reactor::Instant start_time;
    // It has not been answered in time, so it no longer counts, but it may still succeed.
    bool is_overdue = false;
    std::shared_ptr<void> operation;
  };

  void start_missing_attempts();
  void start_attempt();

  reactor::EventLoop& loop_;
  ConnectFunction connect_;
  std::function<void(const reactor::Error&)> on_failure_;
  std::list<Attempt> attempts_;
  std::size_t connection_count_ = 0;
  std::size_t target_count_ = 0;
  // The delay after the last failure, or zero if the last result was a success.
  reactor::Duration retry_delay_{};
  reactor::Instant last_start_time_;
  reactor::Timer retry_timer_;
};

}  // namespace commands::transfer
