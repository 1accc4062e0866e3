#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "commands/common/metrics/process_sampler.h"
#include "commands/common/metrics/stats_server.h"
#include "commands/common/metrics/table_printer.h"
#include "reactor/base/non_copyable.h"
#include "reactor/loop/cross_loop_request.h"
#include "reactor/loop/event_loop.h"

namespace commands::metrics {

// Starts the StatsServer lazily, so that a short-lived command creates no thread or socket. Use it on the main loop
// only. A failure to open the stats socket is ignored; a failure to open --metrics is reported.
class StatsService : reactor::NonCopyable {
 public:
  // The stats socket opens after this delay, unless open_sockets() is called first.
  static constexpr reactor::Duration kSocketOpenDelay = std::chrono::seconds(1);

  using BindListener = StatsServer::BindListener;

  StatsService(reactor::EventLoop& main_loop, std::string command, bool is_socket_enabled);

  ProcessSampler& sampler() { return sampler_; }
  // For servers: opens the stats socket immediately, and then `metrics_endpoint` if it is set. `listener` receives the
  // addresses of --metrics (empty without it) or the bind error. It is not called after the main loop has terminated.
  void open_sockets(std::optional<reactor::Endpoint> metrics_endpoint, BindListener listener);
  void print_table();

 private:
  reactor::Result<> start_server();
  void open_stats_socket(reactor::Task on_complete);
  void open_metrics_port(const reactor::Endpoint& endpoint, BindListener listener);
  // Returns a listener for the server's thread that calls `listener` on the main loop.
  BindListener wrap_for_main_loop(BindListener listener);

  reactor::EventLoop& main_loop_;
  bool needs_stats_socket_;
  ProcessSampler sampler_;
  // Handles SIGUSR1 while `server_` is null.
  TablePrinter table_printer_{main_loop_, sampler_};
  std::unique_ptr<StatsServer> server_;
  reactor::CrossLoopRequest bind_request_{main_loop_};
  reactor::Timer socket_open_timer_;
};

}  // namespace commands::metrics
