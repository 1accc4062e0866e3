#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "commands/common/runtime/runtime.h"
#include "commands/common/session/local_endpoint.h"
#include "commands/stats/dashboard.h"
#include "commands/stats/stats_poller.h"
#include "reactor/base/unique_fd.h"

namespace commands::stats {

// The options of the `stats` command.
struct StatsConfig {
  // Zero selects every process except this one.
  int pid = 0;
  bool watch = false;
  reactor::Duration interval = std::chrono::seconds(1);
  // The number of refreshes with --watch. Zero means unlimited.
  std::uint64_t count = 0;
  bool connections = false;
  bool json = false;
  bool prometheus = false;
};

// Polls the running processes, once or periodically, and writes the reports to stdout.
class StatsViewer final : reactor::NonCopyable {
 public:
  StatsViewer(Runtime& runtime, const StatsConfig& config);

 private:
  // The defaults apply if stdout is not a terminal.
  struct TerminalInfo {
    metrics::TableStyle style;
    std::size_t row_count = 24;
  };

  void on_output_changed();
  void on_poll_complete(const StatsPoller::PollResult& result);
  void write_poll_result(const StatsPoller::PollResult& result);
  std::string format_reports(const std::vector<metrics::Report>& reports) const;
  TerminalInfo query_terminal() const;
  std::string format_not_found_error() const;
  void finish(CommandResult result);

  Runtime& runtime_;
  const StatsConfig config_;
  // A duplicate of stdout if that is a terminal with cursor control, and otherwise empty.
  reactor::UniqueFd terminal_;
  std::shared_ptr<LocalEndpoint> output_;
  StatsPoller poller_;
  Dashboard dashboard_;
  reactor::Timer refresh_timer_;
  std::uint64_t refresh_count_ = 0;
  bool has_written_report_ = false;
  bool is_finished_ = false;
};

}  // namespace commands::stats
