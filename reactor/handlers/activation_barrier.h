#pragma once

#include <functional>
#include <vector>

#include "reactor/channel/channel.h"

namespace reactor {

// Holds back a channel's events, from on_active() until open(). No data is lost: reads are paused, and input that a
// handshake handler has already read is buffered.
class ActivationBarrier final : public Handler {
 public:
  // Called with a null error when the channel becomes active, and with an error if the channel closes before open().
  using Listener = std::function<void(ActivationBarrier&, const Error*)>;

  explicit ActivationBarrier(Listener listener) : listener_(std::move(listener)) {}

  // `listener` is called if the channel's output fails before open(). Its input can still be read after open().
  void set_failure_listener(Task listener) { on_failure_ = std::move(listener); }
  // Removes this handler. The handlers after it receive on_active(), then the buffered reads and EOF.
  void open();

 private:
  void on_active() override;
  void on_read(Payload payload) override { buffered_reads_.push_back(std::move(payload)); }
  void on_read_complete() override {}
  void on_input_closed() override { is_input_closed_ = true; }
  // Ignored, because a normal close would signal to the peer that its data had been processed.
  void on_loop_shutdown() override {}
  void on_output_failed(const Error& /*error*/) override {
    if (on_failure_) on_failure_();
  }
  void on_inactive(const Error* error) override;

  Listener listener_;
  Task on_failure_;
  std::vector<Payload> buffered_reads_;
  bool is_input_closed_ = false;
};

}  // namespace reactor
