#pragma once

#include <chrono>

#include "reactor/channel/channel_handle.h"

namespace commands {

// The tail of each of the two pipelines of a relayed connection, which has one Forwarder per direction. It propagates
// EOF as a half-close, and a failure as a reset that follows the data received before it.
class RelayHandler final : public reactor::Handler {
 public:
  // After one channel has failed, the other is reset if its peer acknowledges nothing for this long.
  static constexpr reactor::Duration kStallTimeout = std::chrono::seconds(10);

  // Starts forwarding in both directions. Both channels must belong to the calling thread's loop.
  static void join_channels(reactor::Channel& client, reactor::Channel& target);

  explicit RelayHandler(reactor::Channel& other_channel) : other_channel_(other_channel) {}

 private:
  reactor::ReadMode get_read_mode() const override { return reactor::ReadMode::discard; }
  // Suppresses the default close: an idle stream may be incomplete, so it runs until the shutdown deadline resets it.
  void on_loop_shutdown() override {}
  void on_output_failed(const reactor::Error& /*error*/) override { start_stall_timeout(); }
  void on_inactive(const reactor::Error* error) override;
  void on_eof();
  void start_stall_timeout();

  reactor::ChannelHandle<> other_channel_;
  bool has_eof_ = false;
};

}  // namespace commands
