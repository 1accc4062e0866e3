#pragma once

#include <cassert>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "reactor/base/socket_address.h"
#include "reactor/channel/pipeline.h"
#include "reactor/loop/event_loop.h"

namespace reactor {

// Builds a new channel's pipeline.
using ChannelInitializer = std::function<void(Channel&)>;

// Whether the peer has received everything that was written.
enum class Delivery : std::uint8_t {
  pending,
  // The kernel has accepted all output but does not report acknowledgements. Only a normal close proves delivery.
  unknown,
  complete,
};

// An I/O endpoint with a pipeline of handlers. Its loop owns it. Every public method must be called on that loop's
// thread and asserts so, unless it is marked for any thread.
//
// A channel closes immediately, but on_inactive() and the destructor are deferred to the end of the turn. Any callback
// may therefore close any channel, and operations on a closed channel have no effect.
class Channel : public Attachment {
 public:
  // Registers `channel` with its loop, runs `initializer` and starts I/O.
  static Channel& open(std::unique_ptr<Channel> channel, const ChannelInitializer& initializer = {});

  // Construct a handler at the tail or at the head of the pipeline.
  template <class HandlerType, class... Arguments>
  HandlerType& add_last(Arguments&&... arguments) {
    auto handler = std::make_unique<HandlerType>(std::forward<Arguments>(arguments)...);
    HandlerType& result = *handler;
    pipeline().append(*this, std::move(handler));
    return result;
  }
  template <class HandlerType, class... Arguments>
  HandlerType& add_first(Arguments&&... arguments) {
    auto handler = std::make_unique<HandlerType>(std::forward<Arguments>(arguments)...);
    HandlerType& result = *handler;
    pipeline().insert(*this, std::move(handler), nullptr);
    return result;
  }
  Pipeline& pipeline() {
    assert_in_event_loop();
    return pipeline_;
  }
  const Pipeline& pipeline() const {
    assert_in_event_loop();
    return pipeline_;
  }

  // Outbound operations, which start at the tail of the pipeline.
  void write(Payload payload);
  void shutdown_output();
  // Closes the channel according to `mode`. If the peer acknowledges nothing for `stall_timeout` while output is
  // flushed, the channel fails with ETIMEDOUT. A later call can escalate the mode or shorten the timeout.
  void close(CloseMode mode, Duration stall_timeout = kForever);

  // Resets the channel immediately. on_inactive() receives `error`.
  void fail(const Error& error) final;
  // Completes together with on_inactive(), with the same error if there is one.
  Future<> close_future();

  // Starts the stall timeout of close() early, for an owner that still has data to write.
  virtual void set_stall_timeout(Duration timeout);
  // For a handler that holds back a close() until it has written its own queue. The channel discards input and runs the
  // stall timeout as if it were closing, but still sends what that handler writes.
  virtual void begin_deferred_close(Duration stall_timeout);
  // Requests one on_delivered() event, which fires once get_delivery() is no longer pending.
  virtual void request_delivery_event();
  virtual Delivery get_delivery() const;
  bool is_delivered() const;
  // Closes normally once all output is delivered and input has stopped arriving.
  virtual void close_when_idle();
  // True if a read would return data or EOF without blocking.
  virtual bool has_input() const;
  // False once a write would be dropped: the output has failed, or the channel is closing.
  virtual bool can_send() const;
  // False from when queued output reaches the high water mark until it drains to the low water mark, and while a
  // handler has paused writes.
  bool is_writable() const {
    assert_in_event_loop();
    return !is_above_high_water_mark_ && write_pause_count_ == 0;
  }
  // The ReadMode that a handler on another channel needs in order to forward data to this one.
  virtual ReadMode get_read_mode_for_writes() const;

  virtual ChannelStats get_stats() const;
  virtual SocketAddress peer_address() const;
  virtual SocketAddress local_address() const;

  bool is_open() const {
    assert_in_event_loop();
    return is_open_;
  }
  bool is_read_paused() const {
    assert_in_event_loop();
    return read_pause_count_ > 0;
  }

  // For any thread: these do not change after open().
  EventLoop& loop() const { return loop_; }
  SelectionKey key() const { return key_; }
  Instant open_time() const { return open_time_; }

  void assert_in_event_loop() const { loop_.assert_in_event_loop(); }

  // Calls `function` on behalf of this channel. An exception fails this channel only, and does not propagate.
  template <class Function>
  void run_guarded(Function function) {
    assert_in_event_loop();
    try {
      function();
    } catch (...) {
      handle_exception();
    }
  }

 protected:
  explicit Channel(EventLoop& loop) : loop_(loop), open_time_(loop.now()) {}

  // Called once by open(), after the initializer.
  virtual void start() = 0;
  // Updates the selector's interest set from the channel's current state.
  virtual void update_interest() = 0;
  // Called once, while the key is still valid, just before is_open() becomes false.
  virtual void before_close() {}

  // The transport implements these. They receive the operations that pass the head of the pipeline.
  virtual void do_write(Payload /*payload*/) {}
  virtual void do_shutdown_output() {}
  virtual void do_close(CloseMode /*mode*/, Duration /*stall_timeout*/) { close_now(std::nullopt); }

  // Sends an event to the head of the pipeline, unless the channel is closed.
  template <class... Parameters, class... Arguments>
  void fire(void (Handler::*event)(Parameters...), Arguments&&... arguments) {
    Handler* head = pipeline_.head();
    if (head && is_open_) (head->*event)(std::forward<Arguments>(arguments)...);
  }

  // Closes the channel immediately and schedules on_inactive(). `error` is null for a normal close.
  void close_now(std::optional<Error> error);
  // The transport calls this when its queued output crosses a water mark.
  void set_above_high_water_mark(bool is_full);

 private:
  friend class Handler;

  void update_read_pause_count(bool is_paused);
  void update_write_pause_count(bool is_paused);
  void handle_exception() final;
  void on_loop_shutdown() final;
  bool holds_loop_open() const final { return true; }

  EventLoop& loop_;
  SelectionKey key_;
  Instant open_time_;
  Pipeline pipeline_;
  // The numbers of handlers that have paused reads and writes.
  std::uint8_t read_pause_count_ = 0;
  std::uint8_t write_pause_count_ = 0;
  bool is_above_high_water_mark_ : 1 = false;
  bool is_open_ : 1 = true;
};

}  // namespace reactor
