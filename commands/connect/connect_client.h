#pragma once

#include <memory>

#include "commands/common/net/connector.h"
#include "commands/common/runtime/runtime.h"
#include "commands/common/session/service.h"
#include "commands/connect/connect_config.h"

namespace commands {

// Connects to the target, retries as --retry allows, and passes the connection to the Service.
class ConnectClient : reactor::NonCopyable {
 public:
  // `config` must outlive the client.
  ConnectClient(Runtime& runtime, const ConnectConfig& config);

 private:
  void start_connect();
  void on_connect_failed(const reactor::Error& error);
  void on_connected(reactor::Channel& channel);

  Runtime& runtime_;
  const ConnectConfig& config_;
  const reactor::Endpoint& target_;
  Connector connector_;
  std::unique_ptr<Service> service_;
  reactor::Instant retry_deadline_;
  Connector::ConnectOperation connect_operation_;
  reactor::Timer retry_timer_;
};

}  // namespace commands
