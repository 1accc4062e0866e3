#pragma once

#include <cstddef>
#include <list>

#include "commands/common/net/connector.h"
#include "commands/common/runtime/runtime.h"
#include "commands/wait/target_poller.h"
#include "commands/wait/wait_config.h"

namespace commands {

// Runs a TargetPoller for each target, and finishes the command when all are done, one fails, or the timeout expires.
class WaitRunner : reactor::NonCopyable {
 public:
  // `config` must outlive the runner.
  WaitRunner(Runtime& runtime, const WaitConfig& config);

 private:
  void start_poller(const reactor::Endpoint& target);
  void on_target_done(const reactor::Endpoint& target, const reactor::Error* error);
  void on_all_targets_done();
  void on_timeout();

  Runtime& runtime_;
  const WaitConfig& config_;
  Connector connector_;
  std::list<TargetPoller> pollers_;
  std::size_t done_count_ = 0;
  reactor::Timer timeout_timer_;
};

}  // namespace commands
