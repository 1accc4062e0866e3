#include "commands/stats/stats_viewer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "commands/common/log/log.h"
#include "commands/common/metrics/json.h"
#include "commands/common/metrics/prometheus.h"
#include "commands/common/metrics/report_formatter.h"
#include "commands/common/options/environment.h"

namespace commands::stats {
namespace {

reactor::UniqueFd duplicate_terminal_fd() {
  const bool has_cursor_control = isatty(STDOUT_FILENO) != 0 && !is_terminal_dumb();
  return reactor::UniqueFd(has_cursor_control ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1);
}

StatsPoller::Settings make_poller_settings(const StatsConfig& config) {
  // The Prometheus format has no rates, so it needs no baseline.
  const reactor::Duration baseline_interval =
      config.prometheus ? reactor::Duration::zero() : std::min(config.interval, metrics::kSampleInterval);
  return {.pid = config.pid, .includes_connections = config.connections, .baseline_interval = baseline_interval};
}

}  // namespace

StatsViewer::StatsViewer(Runtime& runtime, const StatsConfig& config)
    : runtime_(runtime),
      config_(config),
      terminal_(duplicate_terminal_fd()),
      output_(LocalEndpoint::open_stdout(runtime.loop())),
      poller_(runtime.loop(), make_poller_settings(config), [this](const auto& result) { on_poll_complete(result); }) {
  // The first poll can throw or call finish() synchronously, so it is deferred until construction is complete.
  runtime.loop().execute([this] {
    output_->set_listener([this](LocalEndpoint::Change /*change*/) { on_output_changed(); });
    poller_.start_poll();
  });
}

void StatsViewer::on_output_changed() {
  if (output_->output_state() != LocalEndpoint::OutputState::open) finish(CommandResult::make_success());
}

void StatsViewer::on_poll_complete(const StatsPoller::PollResult& result) {
  if (is_finished_) return;
  if (result.reports.empty() && result.errors.empty()) {
    return finish(CommandResult::make_start_error(format_not_found_error()));
  }
  write_poll_result(result);
  if (!config_.watch || ++refresh_count_ == config_.count) {
    // The errors have already been shown, so the failure needs no message.
    return finish(has_written_report_ ? CommandResult::make_success() : CommandResult::make_start_error(""));
  }
  if (refresh_timer_ || is_finished_) return;
  // While stdout is not writable, refreshes are skipped instead of queued.
  const auto refresh = [this] {
    if (output_->is_writable()) poller_.start_poll();
  };
  refresh_timer_ = runtime_.loop().schedule(config_.interval, refresh, reactor::Repeat::fixed_delay);
}

void StatsViewer::write_poll_result(const StatsPoller::PollResult& result) {
  if (config_.watch && terminal_ && !config_.json) {
    const auto [style, row_count] = query_terminal();
    output_->write(std::string_view(dashboard_.render_frame(result.reports, result.errors, style, row_count)));
  } else {
    for (const std::string& error : result.errors) log_warning(error);
    if (!result.reports.empty()) output_->write(std::string_view(format_reports(result.reports)));
  }
  if (!result.reports.empty()) has_written_report_ = true;
}

std::string StatsViewer::format_reports(const std::vector<metrics::Report>& reports) const {
  if (config_.prometheus) {
    std::vector<metrics::Sample> samples;
    for (const metrics::Report& report : reports) samples.push_back(report.current);
    return metrics::format_prometheus(samples);
  }
  std::string text;
  for (const metrics::Report& report : reports) {
    if (config_.json) {
      text += metrics::format_json(report);
    } else {
      // An empty line separates the tables.
      if (has_written_report_ || !text.empty()) text += "\n";
      for (const std::string& line : metrics::format_report(report, query_terminal().style)) text += line + "\n";
    }
  }
  return text;
}

StatsViewer::TerminalInfo StatsViewer::query_terminal() const {
  TerminalInfo info;
  info.style.is_color_enabled = terminal_ && is_color_allowed();
  winsize size{};
  if (terminal_) ioctl(terminal_.get(), TIOCGWINSZ, &size);
  if (size.ws_col > 0) info.style.column_count = size.ws_col;
  if (size.ws_row > 0) info.row_count = size.ws_row;
  return info;
}

std::string StatsViewer::format_not_found_error() const {
  const std::string& directory = poller_.directory().path();
  if (config_.pid == 0) return fmt::format("no other loopcat is running: no stats socket found in {}", directory);
  if (refresh_count_ > 0) return fmt::format("process {} has exited", config_.pid);
  return fmt::format(
      "process {} has no stats socket in {}: it is not a running loopcat, started less than 1 s ago, or uses "
      "--no-stats",
      config_.pid, directory);
}

void StatsViewer::finish(CommandResult result) {
  if (std::exchange(is_finished_, true)) return;
  refresh_timer_.cancel();
  output_->finish(std::move(result), [this](CommandResult final_result) { runtime_.finish(std::move(final_result)); });
}

}  // namespace commands::stats
