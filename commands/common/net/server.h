#pragma once

#include "commands/common/net/listener.h"
#include "commands/common/net/server_options.h"
#include "commands/common/runtime/runtime.h"

namespace commands {

// A Listener with worker loops, which shuts down gracefully on SIGINT or SIGTERM.
class Server : reactor::NonCopyable {
 public:
  // `add_handlers` appends the command's handlers to each connection's pipeline. `config` must outlive the server.
  Server(Runtime& runtime, const ServerConfig& config, reactor::ChannelInitializer add_handlers);

 private:
  void build_pipeline(reactor::Channel& channel) const;
  void drain();

  Runtime& runtime_;
  const ServerConfig& config_;
  reactor::ChannelInitializer add_handlers_;
  reactor::EventLoopGroup* workers_;
  Listener listener_;
};

}  // namespace commands
