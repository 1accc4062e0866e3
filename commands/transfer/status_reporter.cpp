#include "commands/transfer/status_reporter.h"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "commands/common/log/log.h"
#include "commands/common/text/format.h"
#include "reactor/process/terminal.h"

namespace commands::transfer {

std::string format_status(Side side, const TransferStatus& status, double bytes_per_second) {
  if (!status.start_time) return side == Side::sender ? "Waiting for the receiver" : "";
  if (status.is_comparing) return "Comparing the source with the partial copy";
  using enum TransferProgress::Direction;
  const TransferProgress progress{.direction = side == Side::sender ? send : receive,
                                  .total_bytes = status.total_bytes.value_or(0),
                                  .acknowledged_bytes = side == Side::sender ? status.written_bytes : 0,
                                  .received_bytes = side == Side::sender ? 0 : status.written_bytes,
                                  .bytes_per_second = bytes_per_second};
  const auto stream_count = static_cast<double>(status.stream_count);
  return fmt::format("{}  {}", format_progress(progress),
                     stream_count > 0 ? format_count(stream_count, "stream") : "no connection");
}

std::string format_summary(Side side, const TransferStatus& status, reactor::Duration elapsed_time) {
  const double bytes_per_second = get_bytes_per_second(status.written_bytes - status.reused_bytes, elapsed_time);
  const std::string reused =
      status.reused_bytes > 0 ? fmt::format(", of which {} were reused,", status.reused_bytes) : "";
  return fmt::format("{} {}{} in {}, {}/s, {}, XXH128 checksum {}", side == Side::sender ? "Sent" : "Received",
                     format_count(static_cast<double>(status.written_bytes), "byte"), reused,
                     format_duration(elapsed_time), format_bytes(bytes_per_second),
                     format_count(static_cast<double>(status.reconnect_count), "reconnect"),
                     status.digest.value().to_string());
}

StatusReporter::StatusReporter(reactor::EventLoop& loop, Side side, ReportConfig config,
                               std::function<TransferStatus()> get_status)
    : loop_(loop), side_(side), config_(config), get_status_(std::move(get_status)), rate_meter_(loop.now()) {
  if (isatty(STDERR_FILENO) == 0 || config.no_progress) return;
  refresh_timer_ = loop.schedule(kProgressRefreshInterval, [this] { draw_status(); }, reactor::Repeat::fixed_delay);
}

void StatusReporter::draw_status() {
  const TransferStatus status = get_status_();
  const double bytes_per_second = rate_meter_.update(loop_.now(), status.written_bytes - status.reused_bytes);
  const bool is_idle = std::exchange(drawn_bytes_, status.written_bytes) == status.written_bytes;
  if ((config_.has_command && is_idle && status.stream_count > 0) || reactor::is_background_job(STDERR_FILENO)) return;
  show_status(format_status(side_, status, bytes_per_second).substr(0, reactor::get_terminal_width(STDERR_FILENO) - 1));
}

void StatusReporter::finish(const CommandResult& result) {
  if (refresh_timer_) show_status("");
  refresh_timer_.cancel();
  if (!result.is_success() || (!config_.verbose && isatty(STDERR_FILENO) == 0)) return;
  const TransferStatus status = get_status_();
  log_info(format_summary(side_, status, loop_.now() - status.start_time.value()));
}

}  // namespace commands::transfer
