#pragma once

#include <chrono>
#include <utility>

#include "commands/common/log/log.h"
#include "commands/common/net/connector.h"
#include "reactor/handlers/activation_barrier.h"

namespace commands {

// Opens a connection to the relay's target for each client, and joins the two channels. Thread-safe.
class TargetConnector : reactor::NonCopyable {
 public:
  // `config` must outlive this object.
  TargetConnector(const ConnectorConfig& config, reactor::Endpoint target)
      : connector_(config), target_(std::move(target)) {}

  // Holds `client` behind an ActivationBarrier until its target is connected. Call it on the client's loop.
  void add_client(reactor::Channel& client);

 private:
  Connector::ConnectOperation start_connect(reactor::ActivationBarrier& barrier);
  void on_connect_done(reactor::ActivationBarrier& barrier, const reactor::Result<reactor::Channel*>& target);

  Connector connector_;
  reactor::Endpoint target_;
  RateLimitedLogger error_log_{std::chrono::seconds(1)};
};

}  // namespace commands
