#pragma once

#include <cassert>
#include <cstddef>
#include <memory>
#include <optional>

#include "reactor/base/clock.h"
#include "reactor/base/error.h"
#include "reactor/base/non_copyable.h"
#include "reactor/buffer/payload.h"
#include "reactor/channel/accepted_socket.h"
#include "reactor/channel/close_mode.h"

namespace reactor {

class Channel;
class EventLoop;

// One stage of a channel's pipeline. Inbound events travel from the head, next to the transport, to the tail. Outbound
// operations travel from the tail to the head. By default an on_ method forwards its event or operation; an override
// forwards it by calling the base method.
//
// Every public method must be called on the channel's loop thread and asserts so, unless it is marked for any thread.
class Handler : NonCopyable {
 public:
  virtual ~Handler();

  // The access that on_read() needs to the payload.
  virtual ReadMode get_read_mode() const;
  // The maximum size of a stream's next read, at least 1. It applies only with ReadMode::copy.
  virtual std::size_t get_read_limit() const;
  // True if on_write() reads the payload's bytes, so that no source splices them into a pipe first.
  virtual bool inspects_writes() const;
  // Output that this handler has queued for the transport. It counts in ChannelStats::queued_bytes.
  virtual std::size_t get_queued_output_bytes() const;
  // True while written data must not count as delivered, whatever the kernel reports.
  virtual bool is_delivery_pending() const;
  // True while this handler, and not the peer, delays the transfer. Idle and stall timeouts do not count that time.
  virtual bool is_throttled() const;

  // The handler has been added to a pipeline, which may already be active.
  virtual void on_added();

  // Inbound events

  // The channel is connected. A handshake handler delays this event until its handshake is complete.
  virtual void on_active();
  virtual void on_read(Payload payload);
  // Fires once after a turn's on_read() events.
  virtual void on_read_complete();
  // EOF. The channel can still write.
  virtual void on_input_closed();
  virtual void on_writability_changed();
  // The response to Channel::request_delivery_event().
  virtual void on_delivered();
  // A datagram client has switched to the peer's next address, and resends its datagrams there.
  virtual void on_failover();
  // The loop is shutting down. If the event passes the tail, Channel::close_when_idle() is called.
  virtual void on_loop_shutdown();
  // These two fire only on a server channel.
  virtual void on_accept(AcceptedSocket& connection);
  virtual void on_accept_failed(const Error& error);

  // Inbound events that the pipeline delivers to every handler, so they need no forwarding

  // Nothing more can be sent. Fires immediately, even while reads are paused. Input that has already arrived is still
  // read, and then on_inactive() fires.
  virtual void on_output_failed(const Error& error);
  // May replace the error that this handler and the later ones receive in on_inactive().
  virtual void translate_close_error(std::optional<Error>& error) const;
  // Always the last event, at the end of a turn. `error` is null after a normal close.
  virtual void on_inactive(const Error* error);

  // Outbound operations from later handlers

  virtual void on_write(Payload payload);
  virtual void on_shutdown_output();
  virtual void on_close(CloseMode mode, Duration stall_timeout);

  // Operations that start at this handler

  // Never blocks and never rejects, so a producer must pause while is_writable() is false.
  void write(Payload payload);
  // Half-closes after all written data has been sent.
  void shutdown_output();
  // See Channel::close().
  void close(CloseMode mode, Duration stall_timeout = kForever);
  // Reads are paused while any handler has passed false. Data that was already read is still delivered.
  void set_reading(bool is_reading);
  // The channel is unwritable while any handler has passed false, which pauses its producers.
  void set_accepting_writes(bool is_accepting);
  bool is_writable() const;
  // Removes this handler from the pipeline. It is destroyed at the end of the turn, and can forward until then.
  void remove();

  // For any thread, once the handler is in a pipeline.
  Channel& channel() const {
    assert(channel_);
    return *channel_;
  }
  EventLoop& loop() const;

 private:
  friend class Pipeline;

  void assert_in_event_loop() const;
  // These skip removed handlers.
  Handler* next() const;
  Handler* previous() const;

  Channel* channel_ = nullptr;
  Handler* previous_ = nullptr;
  std::unique_ptr<Handler> next_;
  bool has_paused_reads_ = false;
  bool has_paused_writes_ = false;
  bool is_removed_ = false;
};

}  // namespace reactor
