#include "commands/stats/stats_poller.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>

namespace commands::stats {

using metrics::Sample;

void StatsPoller::start_poll() {
  assert(loop_.in_event_loop());
  if (pending_target_count_ > 0) return;
  std::vector<int> pids = directory_.list_live_pids();
  std::erase_if(pids, [this](int pid) { return pid == getpid() || (settings_.pid != 0 && pid != settings_.pid); });
  std::erase_if(targets_by_pid_, [&pids](const auto& entry) { return !std::ranges::binary_search(pids, entry.first); });
  pending_target_count_ = pids.size();
  for (const int pid : pids) request_sample(pid);
  if (pids.empty()) finish_poll();
}

void StatsPoller::request_sample(int pid) {
  Target& target = targets_by_pid_[pid];
  target.client = std::make_unique<StatsClient>(
      loop_, directory_.get_socket_endpoint(pid), settings_.includes_connections && !needs_baseline(target),
      [this, pid](const reactor::Result<Sample>& sample) { on_response(pid, sample); });
}

void StatsPoller::on_response(int pid, const reactor::Result<Sample>& sample) {
  if (loop_.is_shutting_down()) return;
  Target& target = targets_by_pid_.at(pid);
  if (!sample) {
    // A process that has exited since the poll started is not an error.
    if (directory_.probe_socket(pid)) {
      target.error = fmt::format("process {} is not responding: {}", pid, sample.error().what());
    }
    target.previous_sample.reset();
  } else if (needs_baseline(target)) {
    target.previous_sample = *sample;
    target.baseline_timer = loop_.schedule(settings_.baseline_interval, [this, pid] { request_sample(pid); });
    return;
  } else {
    // A lower uptime means that a new process has reused the PID.
    const bool is_same_process =
        target.previous_sample && target.previous_sample->uptime_seconds <= sample->uptime_seconds;
    target.report.emplace(is_same_process ? std::move(*target.previous_sample) : Sample(), *sample);
    target.previous_sample = Sample{.uptime_seconds = sample->uptime_seconds, .loops = sample->loops};
  }
  assert(pending_target_count_ > 0);
  if (--pending_target_count_ == 0) finish_poll();
}

void StatsPoller::finish_poll() {
  PollResult result;
  for (auto& [pid, target] : targets_by_pid_) {
    if (auto report = std::exchange(target.report, std::nullopt)) result.reports.push_back(std::move(*report));
    if (!target.error.empty()) result.errors.push_back(std::exchange(target.error, {}));
  }
  listener_(result);
}

}  // namespace commands::stats
