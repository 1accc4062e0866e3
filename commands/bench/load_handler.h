#pragma once

#include <cstdint>
#include <deque>
#include <string_view>

#include "commands/bench/load_config.h"
#include "commands/bench/load_results.h"
#include "commands/bench/pattern.h"
#include "reactor/channel/channel.h"

namespace commands::bench {

// Generates one connection's part of the load, verifies the echo, and adds its measurements to a shared LoadResults.
class LoadHandler final : public reactor::Handler {
 public:
  // A datagram that is not echoed within this time is lost.
  static constexpr reactor::Duration kLossTimeout = std::chrono::milliseconds(500);
  // After stop(), a connection that is idle for this long fails.
  static constexpr reactor::Duration kDrainTimeout = std::chrono::seconds(2);

  // `on_closed` is called once the channel has closed.
  LoadHandler(const LoadConfig& config, const Pattern& pattern, LoadResults& results, std::size_t connection_index,
              reactor::Task on_closed);

  // All connections get the same `start_time`, from which --rate schedules their messages.
  void start(reactor::Instant start_time);
  // Stops sending, and closes once every message has been echoed or lost, or in Mode::sink delivered.
  void stop();

 private:
  enum class State : std::uint8_t { connected, running, draining, closing };

  // A message that has been sent and not yet echoed.
  struct PendingMessage {
    std::uint64_t sequence_number;
    // Latency is measured from due_time, and loss from send_time.
    reactor::Instant due_time;
    reactor::Instant send_time;
  };

  void on_read(reactor::Payload payload) override;
  void on_read_complete() override { send_or_close(); }
  void on_writability_changed() override { schedule_send(reactor::Duration::zero()); }
  void on_input_closed() override { throw reactor::Error("the server closed the connection"); }
  void on_delivered() override { close_channel(); }
  void on_inactive(const reactor::Error* error) override;

  void send_or_close();
  void schedule_send(reactor::Duration delay);
  void send_due_messages();
  void send_message(reactor::Instant due_time, reactor::Instant now);
  std::size_t get_max_in_flight_count() const;
  reactor::Instant get_due_time(std::uint64_t sequence_number) const;
  std::uint64_t get_pattern_offset(std::uint64_t sequence_number) const;
  reactor::Slice make_message(std::uint64_t sequence_number) const;

  void verify_stream(std::string_view bytes);
  void verify_datagram(std::string_view bytes);
  void complete_first_message();
  void expire_datagrams();

  void record_overdue_messages();
  void close_channel();

  const LoadConfig& config_;
  const Pattern& pattern_;
  LoadResults& results_;
  std::size_t connection_index_;
  // Where this connection's stream starts in the pattern.
  std::uint64_t pattern_offset_;
  reactor::Task on_closed_;
  State state_ = State::connected;
  reactor::Instant start_time_;
  std::deque<PendingMessage> in_flight_;
  std::uint64_t sent_message_count_ = 0;
  std::uint64_t verified_bytes_ = 0;
  reactor::Timer send_timer_;
  reactor::Timer expiry_timer_;
};

}  // namespace commands::bench
