#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>

#include "reactor/loop/event_loop.h"

namespace reactor {

// A byte rate that any number of consumers on one loop share in round-robin order. One token is one byte. A timer runs
// only while a consumer waits.
class TokenBucket : NonCopyable {
 public:
  // Waiters are served once the tokens of this interval have accumulated, or one token at lower rates.
  static constexpr Duration kGrantInterval = std::chrono::milliseconds(10);
  // The bucket holds the tokens of this much more time, so that a late timer does not lower the rate.
  static constexpr Duration kMaxGrantDelay = std::chrono::milliseconds(40);

  // One consumer's entry in the queue of a bucket, which must outlive it.
  class Waiter : NonCopyable {
   public:
    // Receives the number of bytes that the consumer may transfer. It calls consume() for those that it does transfer.
    using Listener = Callback<void(std::size_t granted_bytes)>;

    Waiter(TokenBucket& bucket, Listener listener) : bucket_(bucket), listener_(std::move(listener)) {}
    ~Waiter() { cancel(); }

    // Requests one call of the listener, in a later task. Does nothing if is_waiting().
    void wait();
    void cancel();
    bool is_waiting() const { return position_.has_value(); }

   private:
    friend class TokenBucket;

    TokenBucket& bucket_;
    Listener listener_;
    std::optional<std::list<Waiter*>::iterator> position_;
  };

  // `bytes_per_second` must be positive. The bucket starts full.
  TokenBucket(EventLoop& loop, std::uint64_t bytes_per_second);

  std::size_t get_available_bytes() const;
  bool has_waiters() const { return !waiters_.empty(); }
  // Consuming more than get_available_bytes() delays later grants accordingly.
  void consume(std::size_t byte_count);

 private:
  double get_token_count(Instant now) const;
  void schedule_grant();
  void grant_tokens();

  EventLoop& loop_;
  double bytes_per_second_;
  double grant_threshold_;
  double capacity_;
  // The value at `update_time_`. It can be negative.
  double token_count_;
  Instant update_time_;
  std::list<Waiter*> waiters_;
  Timer grant_timer_;
};

}  // namespace reactor
