#pragma once

#include <chrono>
#include <cstddef>

#include "commands/common/net/listener_options.h"
#include "commands/common/net/transport_options.h"
#include "commands/common/options/option_set.h"
#include "commands/common/runtime/runtime_config.h"
#include "commands/common/runtime/runtime_options.h"

namespace commands {

// The settings of a Server.
struct ServerConfig {
  ListenerConfig listen;
  // With 1, connections are served on the main loop.
  std::size_t thread_count = 1;
  // Zero disables it.
  reactor::Duration idle_timeout{};
  reactor::Duration drain_timeout = std::chrono::seconds(5);
  // Log each connection when it opens and closes.
  bool verbose = false;
};

// All the options of a command that serves many connections until it is stopped, apart from its operands.
class ServerOptions {
 public:
  struct Features {
    TransportOptions::Features transport{Role::server};
    // A server whose connections share state has no --threads.
    bool has_threads = true;
  };

  // For `target_tls`, see TransportOptions.
  ServerOptions(OptionSet& options, ServerConfig& config, RuntimeConfig& runtime_config, Features features,
                TlsConfig* target_tls = nullptr);

  // Completes both configs, after the values have been stored. Throws UsageError.
  void finalize_config(const Operands& address,
                       ListenerConfig::DefaultHost default_host = ListenerConfig::DefaultHost::all_interfaces);

  TransportOptions transport;
  ListenerOptions listener;
  ServerRuntimeOptions runtime;
  OptionHandle verbose;
  OptionHandle idle_timeout;
  OptionHandle drain_timeout;

 private:
  void finalize_thread_count();
  void finalize_runtime_config();

  ServerConfig& config_;
  RuntimeConfig& runtime_config_;
  OptionHandle thread_count_;
};

}  // namespace commands
