#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <optional>

#include "reactor/channel/channel.h"
#include "reactor/handlers/token_bucket.h"

namespace reactor {

// Limits the byte rate of a stream channel. Add it at the head of the pipeline, which may already be active.
//
// Output above the rate is queued here, and the channel is unwritable meanwhile. A half-close or a close waits for the
// queue. Input above the rate stays in the kernel, so EOF, a reset and Channel::has_input() work as without a limit.
class RateLimiter final : public Handler {
 public:
  // A null bucket leaves its direction unlimited. The buckets must belong to the channel's loop.
  explicit RateLimiter(std::shared_ptr<TokenBucket> write_bucket, std::shared_ptr<TokenBucket> read_bucket = nullptr);

 private:
  ReadMode get_read_mode() const override { return read_bucket_ ? ReadMode::copy : ReadMode::discard; }
  std::size_t get_read_limit() const override;
  std::size_t get_queued_output_bytes() const override { return queued_bytes_; }
  bool is_delivery_pending() const override { return !write_queue_.empty(); }
  bool is_throttled() const override;
  void on_read(Payload payload) override;
  void on_output_failed(const Error& error) override;
  void on_inactive(const Error* error) override;
  void on_write(Payload payload) override;
  void on_shutdown_output() override;
  void on_close(CloseMode mode, Duration stall_timeout) override;

  void resume_reading(std::size_t granted_bytes);
  void write_queued_output(std::size_t granted_bytes);
  void drop_queued_output();
  void finish_deferred_operations();

  std::shared_ptr<TokenBucket> write_bucket_;
  std::shared_ptr<TokenBucket> read_bucket_;
  // Each is null if its bucket is.
  std::optional<TokenBucket::Waiter> write_waiter_;
  std::optional<TokenBucket::Waiter> read_waiter_;
  // What is left of the last grant. After that, the other readers of the bucket go first.
  std::size_t read_allowance_bytes_ = 0;
  std::list<Slice> write_queue_;
  std::size_t queued_bytes_ = 0;
  // The operations that wait for `write_queue_`.
  bool is_shutdown_deferred_ = false;
  std::optional<CloseMode> deferred_close_mode_;
  // Bytes that were written after one of those operations.
  std::size_t rejected_bytes_ = 0;
};

}  // namespace reactor
