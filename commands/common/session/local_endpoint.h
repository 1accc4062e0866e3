#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "commands/common/log/command_result.h"
#include "reactor/handlers/forwarder.h"
#include "reactor/transport/file/stdio.h"

namespace commands {

// The local side of a session: an input such as stdin, and an output such as stdout. With -k it outlives each peer.
class LocalEndpoint : reactor::NonCopyable {
 public:
  enum class InputState { absent, open, eof, failed, closed };
  enum class OutputState { open, closing, closed, reader_closed, failed };

  // Describes the input or the output.
  struct StreamConfig {
    // Null if there is no input.
    std::unique_ptr<reactor::Stream> stream;
    reactor::StdioKind kind = reactor::StdioKind::other;
    // Adds handlers at the head of the stream's pipeline.
    reactor::ChannelInitializer add_filters = {};
    // The fixed read size of an input whose reads become datagrams, or 0 for an adaptive size.
    std::size_t read_size = 0;
    // For an output whose reader may close it before EOF. The remaining data is then dropped.
    bool may_stop_reading = false;
  };

  static std::shared_ptr<LocalEndpoint> open(reactor::EventLoop& loop, StreamConfig input, StreamConfig output);
  // Opens an endpoint that has no input.
  static std::shared_ptr<LocalEndpoint> open_stdout(reactor::EventLoop& loop);

  enum class Change { input, output };
  // `listener` is called whenever the state of the input or the output may have changed.
  void set_listener(std::function<void(Change)> listener) { listener_ = std::move(listener); }

  InputState input_state() const { return input_state_; }
  reactor::StdioKind input_kind() const { return input_kind_; }
  // The input is read only between forward_input_to() and stop_input().
  void forward_input_to(reactor::ForwardingSink& sink);
  void stop_input();
  bool has_input_produced_data() const { return has_input_produced_data_; }
  bool is_input_ready() const;
  bool is_input_paused() const;
  bool has_named_pipe() const;

  OutputState output_state() const { return output_state_; }
  // Returns null after the output channel's on_inactive().
  reactor::ForwardingSink* get_output_sink() const { return output_; }
  // Writes without a Forwarder. After the reader has closed, this fails the output unless `may_stop_reading` is set.
  void write(reactor::Payload payload);
  bool is_writable() const { return !output_ || output_->is_writable(); }
  void close_output();
  // Whether the output has no pending write and no pending close.
  bool is_output_flushed() const;
  // Requests a call of the listener once is_output_flushed() is true.
  void request_flush_event();
  // Closes the output and discards its queue. This does not set failure().
  void abort_output();

  // Set once reading or writing has failed.
  const std::optional<CommandResult>& failure() const { return failure_; }
  // Closes the input, flushes and closes the output, then calls `on_complete` with failure() if set, or else `result`.
  void finish(CommandResult result, reactor::Callback<void(CommandResult)> on_complete);

 private:
  class InputObserver;
  class OutputObserver;

  void close_input();
  void on_input_failed(const reactor::Error& error);
  void on_output_closed(const reactor::Error* error, bool is_all_written);
  void fail_output(CommandResult failure);
  void notify(Change change) const;

  std::function<void(Change)> listener_;
  // Both are cleared in on_inactive(). A ChannelHandle would be null earlier, before the close error is known, and a
  // failed output would then look flushed.
  reactor::Forwarder* input_ = nullptr;
  reactor::ForwardingSink* output_ = nullptr;
  InputState input_state_ = InputState::absent;
  OutputState output_state_ = OutputState::open;
  reactor::StdioKind input_kind_{};
  reactor::StdioKind output_kind_{};
  bool may_stop_reading_ = false;
  bool has_input_produced_data_ = false;
  std::optional<CommandResult> failure_;
  reactor::Task on_output_closed_;
};

}  // namespace commands
