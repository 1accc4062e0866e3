#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "commands/transfer/protocol/messages.h"
#include "reactor/base/error.h"

namespace commands::transfer {

enum class Side : std::uint8_t { sender, receiver };

inline Side get_peer_side(Side side) { return side == Side::sender ? Side::receiver : Side::sender; }

// Returns the first bytes that `side` sends on a connection. Their format is the same in every version.
std::string encode_preamble(Side side, std::uint32_t version = kProtocolVersion);

// One message on the wire: `header`, then `data`, which is separate so that a chunk is not copied.
struct Frame {
  std::string header;
  reactor::Slice data;
};

// Truncates a reason to kMaxReasonBytes.
Frame encode_frame(Message message);

// Parses the input of one connection, however it is split. It holds at most one frame.
class FrameDecoder {
 public:
  explicit FrameDecoder(Side peer) : peer_(peer) {}

  // Consumes `input` up to the end of the next message, and returns that. Returns null if `input` ends first. Do not
  // call it again after an error. The `data` of a Chunk does not share its buffer.
  reactor::Result<std::optional<Message>> decode(std::string_view& input);

 private:
  enum class State : std::uint8_t { preamble, type_and_length, fields, data };

  bool fill_header(std::string_view& input, std::size_t size);
  reactor::Result<> check_preamble() const;
  reactor::Result<> start_frame();

  Side peer_;
  State state_ = State::preamble;
  std::string header_;
  std::size_t header_bytes_ = 0;
  reactor::Slice data_;
  std::size_t filled_data_bytes_ = 0;
};

}  // namespace commands::transfer
