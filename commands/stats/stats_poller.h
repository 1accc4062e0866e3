#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "commands/common/metrics/report.h"
#include "commands/common/metrics/socket_directory.h"
#include "commands/stats/stats_client.h"

namespace commands::stats {

// Queries all selected processes concurrently. Each poll reports on the interval since the previous poll.
class StatsPoller : reactor::NonCopyable {
 public:
  struct Settings {
    // Zero selects every process except this one.
    int pid = 0;
    bool includes_connections = false;
    // A newly found process is sampled twice, this far apart. With zero it is sampled once, and has no current rates.
    reactor::Duration baseline_interval{};
  };

  // Both vectors are empty if no selected process is running.
  struct PollResult {
    std::vector<metrics::Report> reports;
    // One message for each process that did not respond.
    std::vector<std::string> errors;
  };

  using ResultCallback = reactor::Callback<void(const PollResult&)>;

  StatsPoller(reactor::EventLoop& loop, Settings settings, ResultCallback listener)
      : loop_(loop), settings_(settings), listener_(std::move(listener)) {}

  // Does nothing while a poll is in progress. Throws if the socket directory is invalid.
  void start_poll();
  const metrics::SocketDirectory& directory() const { return directory_; }

 private:
  // The state of one polled process.
  struct Target {
    std::optional<metrics::Sample> previous_sample;
    std::unique_ptr<StatsClient> client;
    reactor::Timer baseline_timer;
    // The result of the current poll. At most one of the two is set.
    std::optional<metrics::Report> report;
    std::string error;
  };

  bool needs_baseline(const Target& target) const {
    return !target.previous_sample && settings_.baseline_interval > reactor::Duration::zero();
  }
  void request_sample(int pid);
  void on_response(int pid, const reactor::Result<metrics::Sample>& sample);
  void finish_poll();

  reactor::EventLoop& loop_;
  Settings settings_;
  ResultCallback listener_;
  metrics::SocketDirectory directory_;
  std::map<int, Target> targets_by_pid_;
  std::size_t pending_target_count_ = 0;
};

}  // namespace commands::stats
