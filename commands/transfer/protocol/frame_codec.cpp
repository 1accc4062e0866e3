#include "commands/transfer/protocol/frame_codec.h"

#include <fmt/format.h>

#include <array>
#include <concepts>
#include <span>
#include <utility>

namespace commands::transfer {
namespace {

using reactor::Error;
using reactor::Slice;

constexpr std::size_t kMagicBytes = 12;
constexpr std::size_t kPreambleBytes = kMagicBytes + sizeof(std::uint32_t);
constexpr std::size_t kTypeAndLengthBytes = 1 + sizeof(std::uint32_t);

// The two differ, so that an echo server is not taken for a receiver.
std::string_view get_magic(Side side) { return side == Side::sender ? "loopcat-send" : "loopcat-recv"; }
std::string_view get_side_name(Side side) { return side == Side::sender ? "sender" : "receiver"; }

// Integers are big-endian.
template <std::unsigned_integral T>
void append_integer(std::string& output, T value) {
  for (std::size_t index = sizeof(T); index-- > 0;) output.push_back(static_cast<char>(value >> (8 * index)));
}

template <std::unsigned_integral T>
T take_integer(std::string_view& input) {
  T value = 0;
  for (const char byte : input.substr(0, sizeof(T))) value = value << 8 | static_cast<unsigned char>(byte);
  input.remove_prefix(sizeof(T));
  return value;
}

template <class T>
concept HasReason = requires(T message) { message.reason; };

template <class T>
Message make_message(std::string_view fields, Slice data) {
  T message;
  std::apply([&](auto&... field) { ((field = take_integer<std::uint64_t>(fields)), ...); }, message.get_fields());
  if constexpr (HasReason<T>) message.reason = data.view();
  if constexpr (std::same_as<T, Chunk>) message.data = std::move(data);
  return message;
}

// The wire format of one message type.
struct FrameLayout {
  std::string_view name;
  std::size_t field_bytes;
  std::size_t max_data_bytes;
  Message (*make_message)(std::string_view fields, Slice data);
};

template <class... Types>
constexpr auto make_layouts(std::type_identity<std::variant<Types...>> /*message*/) {
  return std::array{FrameLayout{Types::kName, std::tuple_size_v<decltype(Types().get_fields())> * sizeof(std::uint64_t),
                                std::same_as<Types, Chunk> ? kMaxChunkBytes : (HasReason<Types> ? kMaxReasonBytes : 0),
                                make_message<Types>}...};
}

constexpr std::array kLayouts = make_layouts(std::type_identity<Message>());

}  // namespace

std::string encode_preamble(Side side, std::uint32_t version) {
  std::string preamble(get_magic(side));
  append_integer(preamble, version);
  return preamble;
}

Frame encode_frame(Message message) {
  Frame frame;
  std::string fields;
  const auto encode_body = [&]<class T>(T& body) {
    std::apply([&](auto... field) { (append_integer(fields, field), ...); }, body.get_fields());
    if constexpr (HasReason<T>) frame.data = Slice::copy_of(std::string_view(body.reason).substr(0, kMaxReasonBytes));
    if constexpr (std::same_as<T, Chunk>) frame.data = std::move(body.data);
  };
  std::visit(encode_body, message);
  append_integer(frame.header, static_cast<std::uint8_t>(message.index() + 1));
  append_integer(frame.header, static_cast<std::uint32_t>(fields.size() + frame.data.size()));
  frame.header += fields;
  return frame;
}

reactor::Result<std::optional<Message>> FrameDecoder::decode(std::string_view& input) {
  if (state_ == State::preamble) {
    const bool is_complete = fill_header(input, kPreambleBytes);
    if (auto result = check_preamble(); !result) return std::unexpected(result.error());
    if (!is_complete) return std::nullopt;
    header_.clear();
    state_ = State::type_and_length;
  }
  if (state_ == State::type_and_length) {
    if (!fill_header(input, kTypeAndLengthBytes)) return std::nullopt;
    if (auto result = start_frame(); !result) return std::unexpected(result.error());
    state_ = State::fields;
  }
  if (state_ == State::fields) {
    if (!fill_header(input, header_bytes_)) return std::nullopt;
    state_ = State::data;
  }
  const std::span<char> unfilled = data_.span().subspan(filled_data_bytes_);
  const std::size_t copied_bytes = unfilled.empty() ? 0 : input.copy(unfilled.data(), unfilled.size());
  input.remove_prefix(copied_bytes);
  filled_data_bytes_ += copied_bytes;
  if (filled_data_bytes_ < data_.size()) return std::nullopt;

  const FrameLayout& layout = kLayouts[static_cast<unsigned char>(header_[0]) - 1U];
  Message message = layout.make_message(std::string_view(header_).substr(kTypeAndLengthBytes), std::move(data_));
  header_.clear();
  state_ = State::type_and_length;
  return message;
}

// Moves bytes from `input` to `header_`, and returns true once that has `size` bytes.
bool FrameDecoder::fill_header(std::string_view& input, std::size_t size) {
  const std::string_view piece = input.substr(0, size - header_.size());
  header_ += piece;
  input.remove_prefix(piece.size());
  return header_.size() == size;
}

// Also checks a partial preamble, because another protocol may send a few bytes and then wait.
reactor::Result<> FrameDecoder::check_preamble() const {
  const std::string_view preamble = header_;
  if (!get_magic(peer_).starts_with(preamble.substr(0, kMagicBytes))) {
    return std::unexpected(Error(fmt::format("the peer is not a loopcat {}", get_side_name(peer_))));
  }
  if (preamble.size() < kPreambleBytes) return {};
  std::string_view version_bytes = preamble.substr(kMagicBytes);
  const auto version = take_integer<std::uint32_t>(version_bytes);
  if (version == kProtocolVersion) return {};
  return std::unexpected(
      Error(fmt::format("the {} uses protocol version {}, and this {} uses version {}", get_side_name(peer_), version,
                        get_side_name(get_peer_side(peer_)), kProtocolVersion)));
}

reactor::Result<> FrameDecoder::start_frame() {
  std::string_view header = header_;
  const std::size_t type = static_cast<unsigned char>(header.front());
  header.remove_prefix(1);
  const std::size_t length = take_integer<std::uint32_t>(header);
  if (type == 0 || type > kLayouts.size()) {
    return std::unexpected(Error(fmt::format("frame type is {}; expected 1 to {}", type, kLayouts.size())));
  }
  const FrameLayout& layout = kLayouts[type - 1];
  if (length < layout.field_bytes || length > layout.field_bytes + layout.max_data_bytes) {
    return std::unexpected(Error(fmt::format("{} frame has {} bytes; expected {} to {}", layout.name, length,
                                             layout.field_bytes, layout.field_bytes + layout.max_data_bytes)));
  }
  header_bytes_ = kTypeAndLengthBytes + layout.field_bytes;
  data_ = length == layout.field_bytes ? Slice() : Slice::allocate(length - layout.field_bytes);
  filled_data_bytes_ = 0;
  return {};
}

}  // namespace commands::transfer
