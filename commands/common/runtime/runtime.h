#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "commands/common/log/command_result.h"
#include "commands/common/log/log.h"
#include "commands/common/runtime/runtime_config.h"
#include "reactor/loop/event_loop_group.h"
#include "reactor/process/signals.h"

namespace commands {

namespace metrics {
class StatsService;
}

// The environment of a running command: its event loops, signal handling, stats service and result.
class Runtime : reactor::NonCopyable {
 public:
  Runtime(std::string command, RuntimeConfig config);
  ~Runtime();

  // Calls `start`, then runs the loop on this thread until finish(). An exception from `start` is a start error.
  CommandResult run(reactor::Task start);
  // Stops the command, and resets the channels that are still open. Calls after the first are ignored.
  void finish(CommandResult result);
  // Lets the command continue, but replaces a successful result with `failure`. Calls after the first are ignored.
  void record_failure(CommandResult failure);
  // finish() calls `cleanup` first, and keeps the loop running until it has called `done`. It must take bounded time.
  void set_cleanup(reactor::Callback<void(reactor::Task done)> cleanup) { cleanup_ = std::move(cleanup); }
  bool is_finished() const { return result_.has_value(); }
  // The argument of finish(), once is_finished().
  const CommandResult& result() const { return *result_; }
  // The next SIGINT or SIGTERM calls `listener` instead of finish().
  void set_stop_signal_listener(reactor::Task listener) { stop_signal_listener_ = std::move(listener); }

  reactor::EventLoop& loop() { return loop_; }
  // Starts `count` worker loops, which outlive run(). Call it at most once. Throws if a thread cannot start.
  reactor::EventLoopGroup& start_workers(std::size_t count);
  // Call it when the command is bound. It calls `announce` once the stats socket and --metrics are ready too.
  void on_listening(const std::vector<reactor::SocketAddress>& addresses, reactor::Task announce);

  // Creates an object that the runtime owns. Objects are destroyed in reverse order, after every loop has stopped.
  template <class T, class... Args>
  T& make_owned(Args&&... args) {
    auto object = std::make_shared<T>(std::forward<Args>(args)...);
    objects_.push_back(object);
    return *object;
  }

 private:
  RuntimeConfig add_exception_listener(RuntimeConfig config);
  void on_signal(int signal);
  void on_stats_ready(const reactor::Result<reactor::AddressList>& metrics, reactor::Task& announce);

  RuntimeConfig config_;
  reactor::EventLoop loop_;
  std::optional<reactor::SignalWatcher> signals_;
  std::optional<reactor::EventLoopGroup> workers_;
  std::unique_ptr<metrics::StatsService> stats_service_;
  reactor::Task stop_signal_listener_;
  reactor::Callback<void(reactor::Task)> cleanup_;
  std::optional<CommandResult> result_;
  std::optional<CommandResult> recorded_failure_;
  std::atomic<bool> is_serving_ = false;
  RateLimitedLogger exception_log_{std::chrono::seconds(1)};
  std::vector<std::shared_ptr<void>> objects_;
};

}  // namespace commands
