#pragma once

#include <cstddef>
#include <map>

#include "commands/bench/bench_config.h"
#include "commands/bench/load_handler.h"
#include "commands/common/net/connector.h"
#include "commands/common/runtime/runtime.h"

namespace commands::bench {

// Opens the connections, runs the load on all of them for the configured duration, and prints the report.
class LoadRunner : reactor::NonCopyable {
 public:
  // `config` must outlive the runner.
  LoadRunner(Runtime& runtime, const BenchConfig& config);

 private:
  // More could overflow the server's backlog, and SYN retransmissions take seconds.
  static constexpr std::size_t kMaxPendingConnectCount = 64;

  void start_next_connect();
  void on_connected(std::size_t index, reactor::Channel& channel);
  void start_load();
  void stop_load();
  void on_connection_closed(std::size_t index);
  CommandResult get_result() const;

  Runtime& runtime_;
  const BenchConfig& config_;
  const LoadConfig& load_;
  Connector connector_;
  Pattern pattern_;
  LoadResults results_;
  std::size_t next_index_ = 0;
  // Both are keyed by the connection's index.
  std::map<std::size_t, Connector::ConnectOperation> pending_connects_;
  std::map<std::size_t, LoadHandler*> handlers_;
  reactor::Timer timer_;
};

}  // namespace commands::bench
