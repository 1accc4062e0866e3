#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "reactor/channel/adaptive_read_size.h"
#include "reactor/channel/delivery_tracker.h"
#include "reactor/channel/outbound_buffer.h"
#include "reactor/channel/selectable_channel.h"
#include "reactor/channel/stream.h"

namespace reactor {

// A channel for a byte stream: a connected socket, a pipe or a file.
class StreamChannel final : public SelectableChannel {
 public:
  static constexpr std::size_t kHighWaterMark = 64 * 1024;
  static constexpr std::size_t kLowWaterMark = 32 * 1024;
  // These bound the reads of one turn, so that a busy peer cannot starve the others.
  static constexpr int kMaxReadsPerTurn = 16;
  static constexpr std::size_t kMaxBytesPerTurn = 1024 * 1024;
  // The size of a read while the loop is over LoopOptions::max_buffered_bytes.
  static constexpr std::size_t kThrottledReadBytes = 4096;

  // State, InputState and OutputState only move forward, in declaration order.
  enum class State : std::uint8_t {
    connecting,
    connected,
    closing_when_idle,  // Still reads and writes. See close_when_idle().
    close_deferred,     // Discards input, and still writes. See begin_deferred_close().
    closing,            // CloseMode::flush
    resetting,          // CloseMode::flush_then_reset
  };

  StreamChannel(EventLoop& loop, std::unique_ptr<Stream> stream, State state = State::connected);

  // Makes every read request exactly `size` bytes, for when each read becomes one message.
  void set_fixed_read_size(std::uint16_t size);

  void set_stall_timeout(Duration timeout) override;
  void begin_deferred_close(Duration stall_timeout) override;
  void request_delivery_event() override;
  Delivery get_delivery() const override;
  void close_when_idle() override;
  bool has_input() const override;
  bool can_send() const override;
  ReadMode get_read_mode_for_writes() const override;

  ChannelStats get_stats() const override;
  SocketAddress peer_address() const override;
  SocketAddress local_address() const override;
  std::optional<ConnectionSnapshot> take_connection_snapshot() const override;

 private:
  // This much queued output justifies its own system call, and is sent at once while it is still in the CPU cache.
  static constexpr std::size_t kImmediateFlushBytes = 16 * 1024;

  enum class InputState : std::uint8_t { open, eof };
  enum class OutputState : std::uint8_t { open, shutdown_queued, shut_down, failed };

  struct ReadResult {
    IoResult result;
    Payload payload = DiscardedBytes{};
    bool may_have_more = false;
  };

  int fd() const override { return stream_->fd(); }
  void start() override;
  void on_ready(Events events) override;
  void update_interest() override;
  void before_close() override;
  void finish_connect();
  void handle_output_error(int error);

  bool is_closing() const { return state_ >= State::closing; }
  bool discards_input() const { return state_ >= State::close_deferred; }
  bool should_read() const { return input_state_ == InputState::open && (discards_input() || !is_read_paused()); }
  void handle_read();
  ReadResult read_once();
  void handle_input_end(int error);

  void do_write(Payload payload) override;
  void schedule_flush();
  void flush();
  void advance_output_state();
  void write_queued_output();
  bool is_outbound_buffer_above(std::size_t water_mark);
  void drop_queued_output();
  void record_dropped_bytes(std::size_t byte_count);

  void do_shutdown_output() override;
  void do_close(CloseMode mode, Duration stall_timeout) override;
  void send_shutdown();
  DeliveryTracker& get_delivery_tracker();
  Delivery get_transport_delivery() const;
  void check_delivery();
  void continue_close(Delivery delivery);
  void close_normally();
  bool is_input_idle();
  void schedule_delivery_poll(bool has_outstanding_output);

  // An idle connection consists of this object, its stream and its handlers, so the fields are packed.
  AdaptiveReadSize read_size_;
  // See ChannelStats::dropped_bytes.
  std::uint16_t dropped_bytes_ = 0;
  // The errno behind OutputState::failed.
  std::uint8_t output_error_ = 0;
  State state_;
  InputState input_state_;
  OutputState output_state_ = OutputState::open;
  // True once the channel is counted in LoopStats::connections_open.
  bool is_connection_ : 1 = false;
  bool has_hangup_ : 1 = false;
  // The last write returned EAGAIN, so the channel waits for kWritable.
  bool is_write_blocked_ : 1 = false;
  bool is_flush_scheduled_ : 1 = false;
  bool is_delivery_event_requested_ : 1 = false;

  std::unique_ptr<Stream> stream_;
  OutboundBuffer outbound_buffer_;
  std::uint64_t bytes_in_ = 0;
  std::uint64_t bytes_out_ = 0;
  std::unique_ptr<DeliveryTracker> delivery_tracker_;
};

}  // namespace reactor
