#include "commands/transfer/frame_handler.h"

#include <utility>

#include "reactor/base/lifecycle.h"
#include "reactor/handlers/rate_limiter.h"

namespace commands::transfer {

using reactor::advance_state;
using reactor::Error;

FrameHandler::FrameHandler(Side side, ConnectionListener& listener, std::shared_ptr<reactor::TokenBucket>& rate_bucket)
    : side_(side), listener_(listener), rate_bucket_(rate_bucket), decoder_(get_peer_side(side)) {}

void FrameHandler::on_active() {
  advance_state(state_, State::connected);
  write(reactor::Slice::copy_of(encode_preamble(side_)));
  listener_.on_connected(*this);
}

void FrameHandler::on_read(reactor::Payload payload) {
  for (std::string_view input = payload.view(); !input.empty() && state_ == State::connected;) {
    reactor::Result<std::optional<Message>> message = decoder_.decode(input);
    if (!message) {
      advance_state(state_, State::input_invalid);
      listener_.on_invalid_input(*this, message.error());
    } else if (*message) {
      listener_.on_message(*this, **std::move(message));
    }
  }
}

void FrameHandler::on_read_complete() {
  if (state_ == State::connected) listener_.on_read_complete(*this);
}

void FrameHandler::on_writability_changed() {
  if (state_ == State::connected && is_writable()) listener_.on_writable(*this);
}

// The protocol has its own end, so a half-close means only that the connection is lost.
void FrameHandler::on_input_closed() { channel().fail(Error("the peer closed the connection")); }

void FrameHandler::on_inactive(const Error* error) {
  const State state = std::exchange(state_, State::detached);
  if (state == State::handshaking || state == State::detached) return;
  listener_.on_disconnected(*this, error ? *error : Error("the connection was closed"));
}

// Writes through the channel, so that an exception closes this connection and not the caller's.
void FrameHandler::send(Message message) {
  Frame frame = encode_frame(std::move(message));
  channel().write(reactor::Slice::copy_of(frame.header));
  channel().write(std::move(frame.data));
}

void FrameHandler::limit_rate(std::uint64_t bytes_per_second) {
  if (!rate_bucket_) rate_bucket_ = std::make_shared<reactor::TokenBucket>(loop(), bytes_per_second);
  channel().add_first<reactor::RateLimiter>(rate_bucket_);
}

void FrameHandler::close() {
  advance_state(state_, State::detached);
  channel().close(reactor::CloseMode::flush, kCloseTimeout);
}

void FrameHandler::reset() {
  advance_state(state_, State::detached);
  channel().close(reactor::CloseMode::reset);
}

}  // namespace commands::transfer
