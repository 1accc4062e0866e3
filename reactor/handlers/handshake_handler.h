#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "reactor/base/lifecycle.h"
#include "reactor/channel/channel.h"

namespace reactor {

// The base class for a request-reply handshake that precedes the data. It withholds on_active() until the subclass
// calls finish_handshake(), then removes itself and propagates the bytes after the last reply. An exception fails the
// channel.
class HandshakeHandler : public Handler {
 public:
  // For all the replies of one handshake together.
  static constexpr std::size_t kMaxReplyBytes = 64 * 1024;

 protected:
  // `peer_name` is the subject of error messages, such as "the HTTP proxy".
  explicit HandshakeHandler(std::string peer_name) : peer_name_(std::move(peer_name)) {}

  // Called when the channel becomes active.
  virtual void start_handshake() = 0;
  // Consumes one reply from unread_bytes(). Returns false if the reply is incomplete.
  virtual bool decode_reply() = 0;

  std::string_view unread_bytes() const { return std::string_view(input_).substr(read_index_); }
  // Both return null, and consume nothing, until enough bytes have arrived.
  std::optional<std::string_view> read_bytes(std::size_t byte_count);
  // The result excludes the LF or CRLF.
  std::optional<std::string_view> read_line();

  void send_request(std::string_view request) { write(request); }
  void finish_handshake() { advance_state(state_, State::finished); }
  // The message is `peer_name` followed by `description`.
  Error make_protocol_error(std::string_view description, int code = EPROTO) const;

 private:
  enum class State : std::uint8_t { inactive, handshaking, finished };

  void on_active() final;
  void on_read(Payload payload) final;
  void on_read_complete() final {}
  void on_input_closed() final { throw make_protocol_error("closed the connection during the handshake"); }
  void translate_close_error(std::optional<Error>& error) const final;

  std::string peer_name_;
  // Everything received so far. The bytes before `read_index_` have been consumed.
  std::string input_;
  std::size_t read_index_ = 0;
  State state_ = State::inactive;
};

}  // namespace reactor
