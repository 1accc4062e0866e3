#include "reactor/handlers/handshake_handler.h"

#include <fmt/format.h>

#include <cassert>

namespace reactor {

void HandshakeHandler::on_active() {
  advance_state(state_, State::handshaking);
  start_handshake();
}

void HandshakeHandler::on_read(Payload payload) {
  assert(state_ == State::handshaking);
  input_ += payload.view();
  while (state_ == State::handshaking && decode_reply()) {
  }
  // Data that follows the last reply does not count against the limit.
  const std::size_t reply_bytes = state_ == State::finished ? read_index_ : input_.size();
  if (reply_bytes > kMaxReplyBytes) {
    throw make_protocol_error(fmt::format("sent more than {} KiB of handshake data", kMaxReplyBytes / 1024));
  }
  if (state_ != State::finished) return;
  remove();
  Handler::on_active();
  if (!unread_bytes().empty()) Handler::on_read(unread_bytes());
}

void HandshakeHandler::translate_close_error(std::optional<Error>& error) const {
  if (state_ != State::inactive && error && is_connection_reset(error->code())) {
    error = make_protocol_error("reset the connection during the handshake", error->code());
  }
}

std::optional<std::string_view> HandshakeHandler::read_bytes(std::size_t byte_count) {
  if (unread_bytes().size() < byte_count) return std::nullopt;
  const std::string_view bytes = unread_bytes().substr(0, byte_count);
  read_index_ += byte_count;
  return bytes;
}

std::optional<std::string_view> HandshakeHandler::read_line() {
  const std::size_t newline_index = unread_bytes().find('\n');
  if (newline_index == std::string_view::npos) return std::nullopt;
  std::string_view line = unread_bytes().substr(0, newline_index);
  read_index_ += newline_index + 1;
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

Error HandshakeHandler::make_protocol_error(std::string_view description, int code) const {
  return Error(fmt::format("{} {}", peer_name_, description), code);
}

}  // namespace reactor
