#pragma once

#include <cstddef>
#include <list>
#include <optional>

#include "commands/common/metrics/process_sampler.h"
#include "commands/common/metrics/table_printer.h"
#include "reactor/base/non_copyable.h"
#include "reactor/bootstrap/server_bootstrap.h"
#include "reactor/loop/event_loop.h"
#include "reactor/process/fd_reserve.h"
#include "reactor/process/signals.h"

namespace commands::metrics {

// Serves the stats socket, --metrics and SIGUSR1 on a dedicated loop and thread, so that it responds while another
// loop is stalled. Its loop is not added to the sampler, so stats traffic does not appear in the metrics.
class StatsServer : reactor::NonCopyable {
 public:
  // Per listening socket. Further connections are closed immediately.
  static constexpr std::size_t kMaxClientCount = 256;

  using BindListener = reactor::Callback<void(const reactor::Result<reactor::AddressList>&)>;

  // Throws if the loop's descriptors or its thread cannot be created.
  explicit StatsServer(const ProcessSampler& sampler);
  ~StatsServer();

  // `listener` runs on the server's thread.
  void bind_stats_socket(BindListener listener);
  void bind_metrics_port(reactor::Endpoint endpoint, BindListener listener);
  void print_table();

 private:
  template <class HandlerType>
  reactor::ServerBootstrap& add_server(bool checks_peer_uid);
  void accept_with_reserved_fds();

  const ProcessSampler& sampler_;
  // These four are accessed only on the server's thread.
  reactor::FdReserve fd_reserve_;
  std::list<reactor::ServerBootstrap> servers_;
  std::optional<TablePrinter> table_printer_;
  std::optional<reactor::SignalWatcher> signal_watcher_;
  // Declared last, so that its thread is joined before the other members are destroyed.
  reactor::EventLoop loop_{{.name = "monitor"}};
};

}  // namespace commands::metrics
