#include "commands/common/session/local_endpoint.h"

#include <csignal>
#include <cstdint>

#include "reactor/base/lifecycle.h"
#include "reactor/channel/stream_channel.h"

namespace commands {

using reactor::advance_state;
using reactor::Channel;
using reactor::CloseMode;
using reactor::Error;
using reactor::ReadMode;

// The tail of the input's pipeline. It keeps the endpoint alive while the channel exists.
class LocalEndpoint::InputObserver final : public reactor::Handler {
 public:
  explicit InputObserver(std::shared_ptr<LocalEndpoint> local) : local_(std::move(local)) {}

 private:
  ReadMode get_read_mode() const override { return ReadMode::discard; }

  void on_read_complete() override {
    local_->has_input_produced_data_ = true;
    local_->notify(Change::input);
  }

  void on_input_closed() override {
    if (local_->input_state_ != InputState::open) return;
    advance_state(local_->input_state_, InputState::eof);
    close(CloseMode::flush);
    local_->notify(Change::input);
  }

  void on_inactive(const Error* error) override {
    local_->input_ = nullptr;
    if (error && local_->input_state_ == InputState::open) local_->on_input_failed(*error);
  }

  std::shared_ptr<LocalEndpoint> local_;
};

// The tail of the output's pipeline. It keeps the endpoint alive while the channel exists.
class LocalEndpoint::OutputObserver final : public reactor::Handler {
 public:
  explicit OutputObserver(std::shared_ptr<LocalEndpoint> local) : local_(std::move(local)) {}

 private:
  void on_writability_changed() override { local_->notify(Change::output); }
  void on_delivered() override { local_->notify(Change::output); }
  void on_inactive(const Error* error) override { local_->on_output_closed(error, channel().is_delivered()); }

  std::shared_ptr<LocalEndpoint> local_;
};

std::shared_ptr<LocalEndpoint> LocalEndpoint::open(reactor::EventLoop& loop, StreamConfig input, StreamConfig output) {
  auto local = std::make_shared<LocalEndpoint>();
  local->input_kind_ = input.kind;
  local->output_kind_ = output.kind;
  local->may_stop_reading_ = output.may_stop_reading;
  if (input.stream) {
    advance_state(local->input_state_, InputState::open);
    auto source = std::make_unique<reactor::StreamChannel>(loop, std::move(input.stream));
    source->set_fixed_read_size(static_cast<std::uint16_t>(input.read_size));
    Channel::open(std::move(source), [&](Channel& channel) {
      if (input.add_filters) input.add_filters(channel);
      local->input_ = &channel.add_last<reactor::Forwarder>();
      channel.add_last<InputObserver>(local);
    });
  }
  Channel::open(std::make_unique<reactor::StreamChannel>(loop, std::move(output.stream)), [&](Channel& channel) {
    if (output.add_filters) output.add_filters(channel);
    local->output_ = &channel.add_last<reactor::ForwardingSink>();
    channel.add_last<OutputObserver>(local);
  });
  return local;
}

std::shared_ptr<LocalEndpoint> LocalEndpoint::open_stdout(reactor::EventLoop& loop) {
  reactor::StdioStream output = reactor::take_stdout();
  return open(loop, {}, {std::move(output.stream), output.kind});
}

// Input

void LocalEndpoint::forward_input_to(reactor::ForwardingSink& sink) {
  if (input_ && input_state_ == InputState::open) input_->start(sink);
}

void LocalEndpoint::stop_input() {
  if (input_) input_->stop();
}

void LocalEndpoint::close_input() {
  if (input_state_ != InputState::open) return;
  advance_state(input_state_, InputState::closed);
  if (input_) input_->channel().close(CloseMode::reset);
}

// A failed channel counts as ready until on_inactive() reports the error.
bool LocalEndpoint::is_input_ready() const {
  return input_state_ == InputState::open && (!input_->channel().is_open() || input_->channel().has_input());
}

bool LocalEndpoint::is_input_paused() const {
  return input_state_ == InputState::open && input_->channel().is_read_paused();
}

bool LocalEndpoint::has_named_pipe() const {
  return input_kind_ == reactor::StdioKind::named_pipe || output_kind_ == reactor::StdioKind::named_pipe;
}

void LocalEndpoint::on_input_failed(const Error& error) {
  advance_state(input_state_, InputState::failed);
  if (!failure_) failure_ = CommandResult::make_io_error(error.with_context("cannot read stdin").what());
  notify(Change::input);
}

// Output

void LocalEndpoint::write(reactor::Payload payload) {
  // Between a failure and on_inactive(), the channel counts the dropped bytes, which makes `is_all_written` false.
  if (output_) return output_->channel().write(std::move(payload));
  if (may_stop_reading_ || output_state_ == OutputState::failed) return;
  fail_output(CommandResult::make_signal_exit(SIGPIPE));
  notify(Change::output);
}

void LocalEndpoint::close_output() {
  if (output_state_ != OutputState::open) return;
  advance_state(output_state_, OutputState::closing);
  output_->channel().close(CloseMode::flush);
}

void LocalEndpoint::abort_output() {
  if (output_state_ >= OutputState::closed) return;
  advance_state(output_state_, OutputState::closed);
  output_->channel().close(CloseMode::reset);
}

bool LocalEndpoint::is_output_flushed() const {
  if (!output_) return true;
  return output_->channel().can_send() && output_->channel().is_delivered();
}

void LocalEndpoint::request_flush_event() {
  if (output_) output_->channel().request_delivery_event();
}

void LocalEndpoint::on_output_closed(const Error* error, bool is_all_written) {
  output_ = nullptr;
  if (!error || output_state_ == OutputState::closed) {
    output_state_ = OutputState::closed;
  } else if (error->code() != EPIPE) {
    fail_output(CommandResult::make_io_error(error->with_context("cannot write stdout").what()));
  } else if (is_all_written || may_stop_reading_) {
    advance_state(output_state_, OutputState::reader_closed);
  } else {
    fail_output(CommandResult::make_signal_exit(SIGPIPE));
  }
  notify(Change::output);
  if (on_output_closed_) std::exchange(on_output_closed_, nullptr)();
}

void LocalEndpoint::fail_output(CommandResult failure) {
  advance_state(output_state_, OutputState::failed);
  if (!failure_) failure_ = std::move(failure);
}

void LocalEndpoint::finish(CommandResult result, reactor::Callback<void(CommandResult)> on_complete) {
  set_listener(nullptr);
  close_input();
  reactor::Task report_result = [this, result = std::move(result), on_complete = std::move(on_complete)]() mutable {
    on_complete(failure_.value_or(result));
  };
  if (!output_) return report_result();
  on_output_closed_ = std::move(report_result);
  close_output();
}

// Calls a copy, because the listener may replace itself.
void LocalEndpoint::notify(Change change) const {
  if (const auto listener = listener_) listener(change);
}

}  // namespace commands
