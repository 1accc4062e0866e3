#include "reactor/handlers/rate_limiter.h"

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <utility>

namespace reactor {

RateLimiter::RateLimiter(std::shared_ptr<TokenBucket> write_bucket, std::shared_ptr<TokenBucket> read_bucket)
    : write_bucket_(std::move(write_bucket)), read_bucket_(std::move(read_bucket)) {
  if (write_bucket_) {
    write_waiter_.emplace(*write_bucket_, [this](std::size_t granted_bytes) {
      channel().run_guarded([&] { write_queued_output(granted_bytes); });
    });
  }
  if (read_bucket_) {
    read_allowance_bytes_ = read_bucket_->get_available_bytes();
    read_waiter_.emplace(*read_bucket_, [this](std::size_t granted_bytes) { resume_reading(granted_bytes); });
  }
}

// Unacknowledged output does not count, so that timeouts still detect a peer that has stopped reading.
bool RateLimiter::is_throttled() const {
  if (read_waiter_ && read_waiter_->is_waiting() && channel().can_send() && channel().has_input()) return true;
  if (write_queue_.empty()) return false;
  const ChannelStats stats = channel().get_stats();
  return stats.queued_bytes == queued_bytes_ && stats.unacknowledged_bytes.value_or(0) == 0;
}

void RateLimiter::on_inactive(const Error* /*error*/) {
  if (read_waiter_) read_waiter_->cancel();
  // Later handlers, such as TlsHandler, then find the loss in ChannelStats::dropped_bytes.
  drop_queued_output();
}

// Reading

std::size_t RateLimiter::get_read_limit() const {
  if (!read_bucket_) return SIZE_MAX;
  // Another channel may have emptied the bucket, but a read of 0 bytes would look like EOF.
  return std::max<std::size_t>(1, std::min(read_allowance_bytes_, read_bucket_->get_available_bytes()));
}

void RateLimiter::on_read(Payload payload) {
  if (read_waiter_) {
    read_allowance_bytes_ -= std::min(read_allowance_bytes_, payload.size());
    const bool is_bucket_exhausted = payload.size() >= read_bucket_->get_available_bytes();
    read_bucket_->consume(payload.size());
    if (read_allowance_bytes_ == 0 || is_bucket_exhausted) {
      set_reading(false);
      read_waiter_->wait();
    }
  }
  Handler::on_read(std::move(payload));
}

void RateLimiter::resume_reading(std::size_t granted_bytes) {
  read_allowance_bytes_ = granted_bytes;
  set_reading(true);
}

// Writing

void RateLimiter::on_write(Payload payload) {
  assert(!payload.as<Datagram>());
  const std::size_t size = payload.size();
  if (is_shutdown_deferred_ || deferred_close_mode_) {
    rejected_bytes_ += size;
    return;
  }
  if (!write_waiter_ || size == 0 || !channel().can_send()) return write(std::move(payload));
  if (write_queue_.empty() && !write_bucket_->has_waiters() && size <= write_bucket_->get_available_bytes()) {
    write_bucket_->consume(size);
    return write(std::move(payload));
  }
  write_queue_.push_back(std::move(payload.bytes()));
  queued_bytes_ += size;
  write_waiter_->wait();
  set_accepting_writes(false);
}

// write() can fail the output, which empties the queue, so no reference to an element is used after it.
void RateLimiter::write_queued_output(std::size_t granted_bytes) {
  while (granted_bytes > 0 && !write_queue_.empty()) {
    Slice part = write_queue_.front().share(0, granted_bytes);
    write_queue_.front().remove_prefix(part.size());
    if (write_queue_.front().empty()) write_queue_.pop_front();
    queued_bytes_ -= part.size();
    granted_bytes -= part.size();
    write_bucket_->consume(part.size());
    write(std::move(part));
  }
  if (write_queue_.empty()) {
    finish_deferred_operations();
  } else if (write_waiter_) {
    write_waiter_->wait();
  }
}

void RateLimiter::on_output_failed(const Error& /*error*/) {
  // TlsHandler fires this event after a close that still flushes. A transport error would have ended that close.
  if (deferred_close_mode_ || channel().can_send()) return;
  drop_queued_output();
  finish_deferred_operations();
}

// The channel can no longer send, so it counts these writes as dropped.
void RateLimiter::drop_queued_output() {
  if (write_waiter_) write_waiter_->cancel();
  queued_bytes_ = 0;
  for (Slice& bytes : std::exchange(write_queue_, {})) write(std::move(bytes));
}

// Closing

void RateLimiter::on_shutdown_output() {
  if (write_queue_.empty()) return shutdown_output();
  is_shutdown_deferred_ = true;
}

void RateLimiter::on_close(CloseMode mode, Duration stall_timeout) {
  if (write_queue_.empty()) return close(mode, stall_timeout);
  deferred_close_mode_ = std::max(deferred_close_mode_.value_or(mode), mode);
  channel().begin_deferred_close(stall_timeout);
}

void RateLimiter::finish_deferred_operations() {
  if (std::exchange(is_shutdown_deferred_, false)) shutdown_output();
  if (const auto mode = std::exchange(deferred_close_mode_, std::nullopt)) close(*mode);
  // The channel now rejects writes itself, and counts them as dropped.
  if (rejected_bytes_ > 0) write(DiscardedBytes{std::exchange(rejected_bytes_, 0)});
  set_accepting_writes(true);
}

}  // namespace reactor
