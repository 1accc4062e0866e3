#include "commands/common/metrics/process_sampler.h"

#include <unistd.h>

#include "commands/common/text/format.h"

namespace commands::metrics {
namespace {

std::string get_phase_name(reactor::Phase phase) {
  switch (phase) {
    case reactor::Phase::select: return "select";
    case reactor::Phase::io: return "io";
    case reactor::Phase::tasks: return "tasks";
    case reactor::Phase::flush: return "flush";
    case reactor::Phase::terminated: break;
  }
  return "ended";
}

LoopSample take_loop_sample(reactor::EventLoop& loop) {
  const MetricSource source{loop, loop.stats(), loop.stats().get_timeline()};
  LoopSample sample{.name = loop.name(),
                    .phase = get_phase_name(source.timeline.phase),
                    .turn_durations = source.stats.turn_durations.take_snapshot()};
  for (const Metric& metric : get_metric_definitions()) {
    if (metric.kind != MetricKind::interval) sample.values[metric.id] = metric.read(source);
  }
  return sample;
}

}  // namespace

void ProcessSampler::add_loop(reactor::EventLoop& loop) {
  const std::lock_guard lock(mutex_);
  loops_.push_back(&loop);
}

void ProcessSampler::add_listen_addresses(const std::vector<reactor::SocketAddress>& addresses) {
  const std::lock_guard lock(mutex_);
  listen_addresses_.append_range(addresses);
}

std::vector<reactor::EventLoop*> ProcessSampler::get_loops() const {
  const std::lock_guard lock(mutex_);
  return loops_;
}

Sample ProcessSampler::take_sample() const {
  const std::lock_guard lock(mutex_);
  Sample sample{
      .pid = getpid(), .command = command_, .uptime_seconds = reactor::to_seconds(reactor::steady_now() - start_time_)};
  for (reactor::EventLoop* loop : loops_) sample.loops.push_back(take_loop_sample(*loop));
  for (const auto& address : listen_addresses_) sample.listen_addresses.push_back(format_address(address));
  return sample;
}

std::string format_address(const reactor::SocketAddress& address) {
  if (address.ip_bytes().empty()) return escape_control_characters(address.to_string());
  return reactor::format_host_and_port(address.host(), address.port());
}

}  // namespace commands::metrics
