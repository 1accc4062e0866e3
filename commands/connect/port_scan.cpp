#include "commands/connect/port_scan.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>
#include <vector>

#include "commands/common/log/log.h"
#include "commands/common/text/format.h"
#include "commands/connect/retry.h"

namespace commands {

using namespace std::chrono_literals;
using reactor::Error;

PortScan::PortScan(Runtime& runtime, const ConnectorConfig& connector_config, Settings settings)
    : runtime_(runtime),
      connector_config_(connector_config),
      connector_(connector_config),
      settings_(std::move(settings)),
      retry_deadline_(runtime.loop().now() + settings_.retry_timeout),
      max_concurrency_(connector_config.proxy.server ? kMaxProxyProbeCount : kMaxConcurrentProbeCount) {
  if (connector_config.source_port != 0) concurrency_limit_ = max_concurrency_ = 1;
  for (std::size_t index = 0; index < settings_.target.ports.size(); ++index) pending_indices_.push_back(index);
  if (connector_config.timeout > 0s) {
    timer_ = runtime.loop().schedule(connector_config.timeout, [this] {
      abort_scan(
          0, Error(fmt::format("name resolution timed out after {} (-w)", format_duration(connector_config_.timeout))));
    });
  }
  resolve_request_ = connector_.resolve(runtime.loop(), get_endpoint(0), [this](const auto& addresses) {
    if (addresses) {
      start_scan(*addresses);
    } else {
      abort_scan(0, addresses.error());
    }
  });
}

void PortScan::start_scan(const reactor::AddressList& addresses) {
  const bool is_direct = !connector_config_.proxy.server && settings_.target.endpoint.family != reactor::Family::local;
  if (is_direct) addresses_ = addresses;
  if (is_direct && !connector_config_.has_source() && !connector_.uses_datagrams())
    refused_port_filter_.emplace(addresses, connector_.get_socket_options());
  advance_scan();
}

void PortScan::advance_scan() {
  timer_.cancel();
  if (runtime_.is_finished()) return;
  // A port that is refused synchronously never enters `probes_`, so `count` bounds the turn and lets signals be
  // handled.
  for (std::size_t count = 0; count < kMaxConcurrentProbeCount; ++count) {
    if (pending_indices_.empty() || probes_.size() >= std::max<std::size_t>(concurrency_limit_, 1)) break;
    const std::size_t index = pending_indices_.front();
    pending_indices_.pop_front();
    probe_port(index);
  }
  log_results_in_order();
  if (finished_count_ < settings_.target.ports.size()) return;
  timer_.cancel();
  finish_after_probes(runtime_, has_open_port_ ? CommandResult::make_success() : CommandResult::make_start_error(""));
}

void PortScan::schedule_advance(reactor::Duration delay) {
  if (!timer_ || delay > 0s) timer_ = runtime_.loop().schedule(delay, [this] { advance_scan(); });
}

void PortScan::probe_port(std::size_t index) {
  const std::uint16_t port = settings_.target.ports[index];
  std::optional hint = refused_port_filter_ ? refused_port_filter_->try_port(port) : reactor::ConnectHint{addresses_};
  if (!hint) {
    static const Error refused_error = Error::from_errno(ECONNREFUSED);
    return on_result(index, &refused_error);
  }
  for (reactor::SocketAddress& address : hint->addresses) address = address.with_port(port);
  const auto on_probed = [this, index](const Error* error) { on_result(index, error); };
  probes_.try_emplace(index, connector_, runtime_.loop(), get_endpoint(index), settings_.probe_settings, on_probed,
                      std::move(*hint));
}

void PortScan::on_result(std::size_t index, const Error* error) {
  probes_.erase(index);
  if (error && settings_.retry_timeout > 0s && is_retryable(*error) && runtime_.loop().now() < retry_deadline_) {
    schedule_retry(index);
  } else if (error && PortProbe::is_inconclusive(*error)) {
    return requeue_port(index, *error);
  } else {
    record_result(index, error);
  }
  concurrency_limit_ = std::min(concurrency_limit_ + 1, max_concurrency_);
  schedule_advance(0s);
}

void PortScan::schedule_retry(std::size_t index) {
  retry_timers_[index] = runtime_.loop().schedule(kRetryDelay, [this, index] {
    pending_indices_.push_back(index);
    schedule_advance(0s);
  });
}

// Requeues a port that was not contacted, and lowers the concurrency. Aborts the scan if the port fails again with no
// other probe running.
void PortScan::requeue_port(std::size_t index, const Error& error) {
  if (concurrency_limit_ == 0) return abort_scan(index, error);
  pending_indices_.insert(std::ranges::find_if(pending_indices_, [index](std::size_t other) { return other > index; }),
                          index);
  concurrency_limit_ = probes_.size();
  // The connections of probes that have just completed may still be closing.
  if (concurrency_limit_ == 0) schedule_advance(kRetryDelay);
}

void PortScan::record_result(std::size_t index, const Error* error) {
  ++finished_count_;
  if (!error) has_open_port_ = true;
  if (!settings_.verbose) return;
  const reactor::Endpoint target = get_endpoint(index);
  result_lines_[index] =
      error ? "loopcat: " + Connector::describe_failure(target, *error) : connector_.describe_success(target);
}

void PortScan::log_results_in_order() {
  std::vector<std::string> lines;
  while (auto next = result_lines_.extract(reported_count_)) {
    lines.push_back(std::move(next.mapped()));
    ++reported_count_;
  }
  if (!lines.empty()) log_result(lines);
}

// Unlike a closed port, this error is reported even without -v.
void PortScan::abort_scan(std::size_t index, const Error& error) {
  runtime_.finish(CommandResult::make_start_error(Connector::describe_failure(get_endpoint(index), error)));
}

reactor::Endpoint PortScan::get_endpoint(std::size_t index) const {
  reactor::Endpoint endpoint = settings_.target.endpoint;
  endpoint.port = settings_.target.ports[index];
  return endpoint;
}

}  // namespace commands
