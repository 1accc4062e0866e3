#include "commands/common/runtime/runtime_options.h"

namespace commands {

void add_runtime_options(OptionSet& options, RuntimeConfig& config) {
  options.begin_group(kStatisticsGroup);
  options.add_flag("--no-stats", config.no_stats, "Do not open the socket that 'loopcat stats' queries");
}

ServerRuntimeOptions::ServerRuntimeOptions(OptionSet& options, RuntimeConfig& config) {
  options.begin_group(kEventLoopGroup);
  io_ratio = options.add_number("--io-ratio", config.loop.io_ratio, 1, 100,
                                "Spend N percent of a busy loop's time on I/O, and the rest on tasks");
  busy_poll = options.add_time("--busy-poll", config.loop.busy_poll,
                               "Poll for up to TIME before blocking, as long as polling finds events; 0 disables it");

  add_runtime_options(options, config);
  const auto store_metrics = [&config](const std::string& value) {
    const HostAndPort address = split_address(value);
    config.metrics = {address.host.empty() ? "127.0.0.1" : address.host, parse_port(address.port)};
  };
  metrics =
      options.add_option("--metrics", ValueKind::host_and_port, "[HOST:]PORT",
                         "Serve Prometheus metrics at /metrics, on 127.0.0.1 unless HOST is given", store_metrics);
}

}  // namespace commands
