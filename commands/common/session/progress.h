#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "reactor/channel/channel.h"

namespace commands {

inline constexpr reactor::Duration kProgressRefreshInterval = std::chrono::milliseconds(250);

// The values that one progress line shows.
struct TransferProgress {
  // With `both`, each direction is shown once it has data, and `total_bytes` counts sent bytes.
  enum class Direction { both, send, receive };

  Direction direction = Direction::both;
  // The number of bytes to transfer, or 0 if unknown.
  std::uint64_t total_bytes = 0;
  // Written to the channel, whether or not the peer has acknowledged them.
  std::uint64_t written_bytes = 0;
  std::uint64_t acknowledged_bytes = 0;
  std::uint64_t received_bytes = 0;
  double bytes_per_second = 0;
  // Set only for the final line, which shows it instead of the remaining time.
  std::optional<reactor::Duration> elapsed_time;
};

// Returns a line such as "[##########----------]  50%  1.0 MiB sent  512 KiB/s  3 s left".
std::string format_progress(const TransferProgress& progress);

double get_bytes_per_second(std::uint64_t byte_count, reactor::Duration interval);

// The moving average of a transfer's rate.
class RateMeter {
 public:
  explicit RateMeter(reactor::Instant start_time = {}) : last_sample_time_(start_time) {}

  // `byte_count` is the total so far. Returns bytes per second.
  double update(reactor::Instant now, std::uint64_t byte_count);

 private:
  reactor::Instant last_sample_time_;
  std::uint64_t last_sample_bytes_ = 0;
  double bytes_per_second_ = 0;
};

// Shows a channel's progress on stderr. On a terminal it redraws one line; otherwise it appends lines.
class ProgressHandler final : public reactor::Handler {
 public:
  // `total_bytes` is the number of bytes to send, or 0 if unknown. Nothing is shown during `initial_delay`. With
  // `stops_on_read`, the handler removes itself at the first byte received, which is written to the same terminal.
  ProgressHandler(std::uint64_t total_bytes, reactor::Duration initial_delay, bool stops_on_read = false)
      : progress_{.total_bytes = total_bytes, .elapsed_time = std::nullopt},
        initial_delay_(initial_delay),
        stops_on_read_(stops_on_read) {}

 private:
  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }
  void on_added() override;
  void on_read(reactor::Payload payload) override;
  void on_write(reactor::Payload payload) override;
  void on_inactive(const reactor::Error* error) override;

  void show_progress(bool is_final);
  void update_progress(bool is_final);

  TransferProgress progress_;
  reactor::Duration initial_delay_;
  bool stops_on_read_;
  reactor::Instant start_time_;
  RateMeter rate_meter_;
  reactor::Timer refresh_timer_;
};

}  // namespace commands
