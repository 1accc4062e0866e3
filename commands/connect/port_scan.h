#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "commands/common/net/port_probe.h"
#include "commands/common/runtime/runtime.h"
#include "reactor/transport/socket/refused_port_filter.h"

namespace commands {

// connect -z: probes many ports concurrently, and reports the results in port list order.
class PortScan : reactor::NonCopyable {
 public:
  static constexpr std::size_t kMaxConcurrentProbeCount = 1024;
  // Lower, because a proxy opens an outbound connection for each probe.
  static constexpr std::size_t kMaxProxyProbeCount = 32;

  struct Settings {
    EndpointSpec target;
    ProbeSettings probe_settings = {};
    // --retry: how long after the start of the scan a port is still retried. Zero disables retries.
    reactor::Duration retry_timeout{};
    bool verbose = false;
  };

  PortScan(Runtime& runtime, const ConnectorConfig& connector_config, Settings settings);

 private:
  void start_scan(const reactor::AddressList& addresses);
  void advance_scan();
  void schedule_advance(reactor::Duration delay);
  void probe_port(std::size_t index);
  void on_result(std::size_t index, const reactor::Error* error);
  void schedule_retry(std::size_t index);
  void requeue_port(std::size_t index, const reactor::Error& error);
  void record_result(std::size_t index, const reactor::Error* error);
  void log_results_in_order();
  void abort_scan(std::size_t index, const reactor::Error& error);
  reactor::Endpoint get_endpoint(std::size_t index) const;

  Runtime& runtime_;
  const ConnectorConfig& connector_config_;
  Connector connector_;
  Settings settings_;
  reactor::Instant retry_deadline_;

  // The host is resolved once, so that a later resolver failure cannot be mistaken for a closed port.
  std::unique_ptr<reactor::ResolveRequest> resolve_request_;
  reactor::AddressList addresses_;
  std::optional<reactor::RefusedPortFilter> refused_port_filter_;

  // These containers identify a port by its index in `settings_.target.ports`.
  std::deque<std::size_t> pending_indices_;
  std::map<std::size_t, PortProbe> probes_;
  std::map<std::size_t, reactor::Timer> retry_timers_;
  // Log lines that are held until all earlier ports have been reported.
  std::map<std::size_t, std::string> result_lines_;
  std::size_t reported_count_ = 0;
  std::size_t finished_count_ = 0;
  bool has_open_port_ = false;

  std::size_t max_concurrency_;
  // An inconclusive error such as EMFILE lowers this to the number of running probes. Each result raises it by 1, up to
  // `max_concurrency_`.
  std::size_t concurrency_limit_ = max_concurrency_;
  // The resolve timeout at first, and then the next advance_scan().
  reactor::Timer timer_;
};

}  // namespace commands
