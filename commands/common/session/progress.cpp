#include "commands/common/session/progress.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>
#include <vector>

#include "commands/common/log/log.h"
#include "commands/common/text/format.h"
#include "reactor/process/terminal.h"

namespace commands {
namespace {

using namespace std::chrono_literals;

// Short enough for the line to fit in 80 columns.
constexpr std::size_t kBarColumnCount = 20;
// The weight of the latest sample in the exponential moving average of the rate.
constexpr double kRateSampleWeight = 0.3;
// Keeps the estimate within the range of reactor::Duration.
constexpr double kMaxRemainingSeconds = 1e8;

std::string format_bar(double fraction) {
  const std::string filled(static_cast<std::size_t>(fraction * kBarColumnCount), '#');
  return fmt::format("[{:-<{}}] {:3}%", filled, kBarColumnCount, static_cast<int>(fraction * 100));
}

}  // namespace

double get_bytes_per_second(std::uint64_t byte_count, reactor::Duration interval) {
  return static_cast<double>(byte_count) / std::max(reactor::to_seconds(interval), 1e-6);
}

double RateMeter::update(reactor::Instant now, std::uint64_t byte_count) {
  const std::uint64_t new_bytes = byte_count - std::min(byte_count, std::exchange(last_sample_bytes_, byte_count));
  const double sample_rate = get_bytes_per_second(new_bytes, now - std::exchange(last_sample_time_, now));
  bytes_per_second_ =
      bytes_per_second_ == 0 ? sample_rate : std::lerp(bytes_per_second_, sample_rate, kRateSampleWeight);
  return bytes_per_second_;
}

std::string format_progress(const TransferProgress& progress) {
  using enum TransferProgress::Direction;
  const auto total_bytes = static_cast<double>(progress.total_bytes);
  const auto sent_bytes = static_cast<double>(progress.acknowledged_bytes);
  const auto received_bytes = static_cast<double>(progress.received_bytes);
  const double done_bytes = progress.direction == receive ? received_bytes : sent_bytes;

  std::vector<std::string> fields;
  if (total_bytes > 0) fields.push_back(format_bar(std::min(done_bytes / total_bytes, 1.0)));
  const bool has_sent_field =
      progress.direction == both ? progress.written_bytes > 0 || total_bytes > 0 : progress.direction == send;
  if (has_sent_field) fields.push_back(format_bytes(sent_bytes) + " sent");
  if (received_bytes > 0 || !has_sent_field) fields.push_back(format_bytes(received_bytes) + " received");
  fields.push_back(format_bytes(progress.bytes_per_second) + "/s");
  if (progress.elapsed_time) {
    fields.push_back("in " + format_duration(*progress.elapsed_time));
  } else if (total_bytes > done_bytes && progress.bytes_per_second >= 1) {
    const double remaining_seconds =
        std::min((total_bytes - done_bytes) / progress.bytes_per_second, kMaxRemainingSeconds);
    fields.push_back(format_duration(std::chrono::seconds(static_cast<long>(remaining_seconds) + 1)) + " left");
  }
  return fmt::format("{}", fmt::join(fields, "  "));
}

void ProgressHandler::on_added() {
  start_time_ = loop().now();
  rate_meter_ = RateMeter(start_time_);
  const reactor::Duration refresh_interval =
      reactor::get_terminal_width(STDERR_FILENO) > 0 ? kProgressRefreshInterval : 1s;
  refresh_timer_ = loop().schedule(refresh_interval, [this] { show_progress(false); }, reactor::Repeat::fixed_delay);
}

void ProgressHandler::on_read(reactor::Payload payload) {
  progress_.received_bytes += payload.size();
  if (stops_on_read_) {
    show_status("");
    refresh_timer_.cancel();
    remove();
  }
  Handler::on_read(std::move(payload));
}

void ProgressHandler::on_write(reactor::Payload payload) {
  progress_.written_bytes += payload.size();
  write(std::move(payload));
}

void ProgressHandler::on_inactive(const reactor::Error* /*error*/) {
  refresh_timer_.cancel();
  show_progress(true);
}

void ProgressHandler::show_progress(bool is_final) {
  if (loop().now() - start_time_ < initial_delay_ || reactor::is_background_job(STDERR_FILENO)) return;
  update_progress(is_final);
  const std::size_t column_count = reactor::get_terminal_width(STDERR_FILENO);
  const bool is_terminal = column_count > 0;
  const std::string line = format_progress(progress_).substr(0, is_terminal ? column_count - 1 : std::string::npos);
  if (is_terminal && !is_final) {
    show_status(line);
  } else {
    log_info(line);
  }
}

void ProgressHandler::update_progress(bool is_final) {
  const reactor::ChannelStats stats = channel().get_stats();
  const std::uint64_t undelivered_bytes =
      stats.queued_bytes + stats.unacknowledged_bytes.value_or(0) + stats.dropped_bytes;
  progress_.acknowledged_bytes = progress_.written_bytes - std::min(progress_.written_bytes, undelivered_bytes);

  const std::uint64_t transferred_bytes = std::max(progress_.acknowledged_bytes, progress_.received_bytes);
  const reactor::Instant now = loop().now();
  if (is_final) progress_.elapsed_time = now - start_time_;
  progress_.bytes_per_second = is_final ? get_bytes_per_second(transferred_bytes, now - start_time_)
                                        : rate_meter_.update(now, transferred_bytes);
}

}  // namespace commands
