#pragma once

#include <cstdint>
#include <memory>

#include "commands/transfer/protocol/connection.h"
#include "commands/transfer/protocol/frame_codec.h"
#include "reactor/channel/channel.h"
#include "reactor/handlers/token_bucket.h"

namespace commands::transfer {

// The tail of a transfer connection's pipeline. It presents the channel to a state machine as a Connection.
class FrameHandler final : public reactor::Handler, Connection {
 public:
  // `side` is this process's. `rate_bucket` is shared by its connections, and the first limit_rate() creates it.
  FrameHandler(Side side, ConnectionListener& listener, std::shared_ptr<reactor::TokenBucket>& rate_bucket);

 private:
  // In `detached`, the listener has released the connection, which may still be closing.
  enum class State : std::uint8_t { handshaking, connected, input_invalid, detached };

  void on_active() override;
  void on_read(reactor::Payload payload) override;
  void on_read_complete() override;
  void on_writability_changed() override;
  void on_input_closed() override;
  void on_inactive(const reactor::Error* error) override;

  void send(Message message) override;
  bool is_writable() const override { return channel().can_send() && channel().is_writable(); }
  std::uint64_t get_received_bytes() const override { return channel().get_stats().bytes_in; }
  std::string get_peer_name() const override { return channel().peer_address().to_string(); }
  void limit_rate(std::uint64_t bytes_per_second) override;
  void close() override;
  void reset() override;

  Side side_;
  ConnectionListener& listener_;
  std::shared_ptr<reactor::TokenBucket>& rate_bucket_;
  FrameDecoder decoder_;
  State state_ = State::handshaking;
};

}  // namespace commands::transfer
