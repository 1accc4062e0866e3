#pragma once

#include <memory>

#include "commands/common/log/log.h"
#include "commands/common/net/listener_options.h"
#include "commands/common/runtime/runtime.h"
#include "reactor/bootstrap/server_bootstrap.h"

namespace commands {

// Binds the addresses of a ListenerConfig, and prints the "Listening on" lines. A bind error stops the command.
class Listener : reactor::NonCopyable {
 public:
  // `initializer` runs on each connection's own loop. Without `workers`, that is the main loop. `config` must outlive
  // the listener.
  Listener(Runtime& runtime, const ListenerConfig& config, reactor::EventLoopGroup* workers,
           reactor::ChannelInitializer initializer);

  void set_accepting(bool is_accepting) { bootstrap_.set_accepting(is_accepting); }
  void accept_backlog() { bootstrap_.accept_backlog(); }
  void close() { bootstrap_.close(); }

 private:
  reactor::ServerSettings make_settings(reactor::EventLoopGroup* workers, reactor::ChannelInitializer initializer);
  void on_bound(const reactor::Result<reactor::AddressList>& bound);
  void on_accept_failed(const reactor::Error& error);

  Runtime& runtime_;
  const ListenerConfig& config_;
  std::shared_ptr<const reactor::TlsContext> tls_;
  RateLimitedLogger error_log_{std::chrono::minutes(1)};
  reactor::ServerBootstrap bootstrap_;
};

}  // namespace commands
