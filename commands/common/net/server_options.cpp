#include "commands/common/net/server_options.h"

#include <fmt/core.h>

#include "commands/common/text/format.h"
#include "reactor/process/cpu_quota.h"

namespace commands {
namespace {

constexpr std::size_t kMaxThreadCount = 1024;
constexpr reactor::Duration kMaxBusyPollTime = std::chrono::seconds(1);

}  // namespace

ServerOptions::ServerOptions(OptionSet& options, ServerConfig& config, RuntimeConfig& runtime_config, Features features,
                             TlsConfig* target_tls)
    : transport(options, config.listen.transport, features.transport, target_tls),
      listener(options, config.listen, transport),
      runtime(options, runtime_config),
      config_(config),
      runtime_config_(runtime_config) {
  options.begin_group(kServingGroup);
  verbose = options.add_flag("-v,--verbose", config.verbose, "Print a line when each connection opens and closes");
  idle_timeout =
      options.add_time("--idle-timeout", config.idle_timeout, "Reset a connection that transfers no data for TIME");
  drain_timeout =
      options.add_time("--drain", config.drain_timeout, "After SIGINT or SIGTERM, send queued data for at most TIME");
  options.add_conflict({idle_timeout}, transport.udp);

  if (!features.has_threads) return;
  options.begin_group(kEventLoopGroup);
  thread_count_ =
      options.add_number("--threads", config.thread_count, 1, kMaxThreadCount, "Serve connections on N event loops");
  thread_count_.set_default_text("one per core, within the CPU quota");
}

void ServerOptions::finalize_config(const Operands& address, ListenerConfig::DefaultHost default_host) {
  config_.listen.set_address(address, default_host);
  config_.listen.verbose = config_.verbose;
  finalize_thread_count();
  finalize_runtime_config();
}

void ServerOptions::finalize_thread_count() {
  if (!config_.listen.transport.udp) {
    if (thread_count_ && !thread_count_.is_set()) config_.thread_count = reactor::get_usable_core_count();
  } else if (config_.thread_count > 1) {
    throw UsageError(
        fmt::format("--threads is {}; expected 1 with -u, which keeps the datagrams in order", config_.thread_count));
  }
}

void ServerOptions::finalize_runtime_config() {
  reactor::LoopOptions& loop = runtime_config_.loop;
  if (loop.busy_poll > kMaxBusyPollTime) {
    throw UsageError(fmt::format("--busy-poll is {}; expected at most {}, such as 50us",
                                 format_duration(loop.busy_poll), format_duration(kMaxBusyPollTime)));
  }
  if (config_.thread_count > 1) loop.name = "boss";
  runtime_config_.is_server = true;

  if (!runtime_config_.metrics) return;
  runtime_config_.metrics->numeric_only = config_.listen.transport.numeric;
  // The user has no other way to learn which port the kernel picked.
  runtime_config_.announces_metrics = runtime_config_.metrics->port == 0 && !config_.listen.quiet;
}

}  // namespace commands
