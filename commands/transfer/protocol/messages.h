#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

#include "commands/transfer/protocol/checksum.h"
#include "reactor/buffer/slice.h"

// The messages of the wire protocol, which docs/transfer-protocol.md specifies. get_fields() returns a message's
// integers in wire order. Its `data` or `reason` follows them.
namespace commands::transfer {

inline constexpr std::uint32_t kProtocolVersion = 1;
inline constexpr std::size_t kMaxChunkBytes = 256 * 1024;
inline constexpr std::size_t kMaxReasonBytes = 1024;
inline constexpr std::size_t kMaxStreamCount = 16;

// The sender's first message on each connection.
struct Hello {
  static constexpr std::string_view kName = "hello";
  static constexpr std::uint64_t kNotRegularFile = UINT64_MAX;
  auto get_fields() { return std::tie(sender_id, session_id, buffer_bytes, file_bytes, reconnect_count); }

  // Random, and the same on all connections of one process.
  std::uint64_t sender_id = 0;
  // From the first Welcome, or 0 before it.
  std::uint64_t session_id = 0;
  std::uint64_t buffer_bytes = 0;
  std::uint64_t file_bytes = kNotRegularFile;
  std::uint64_t reconnect_count = 0;
};

// Accepts a Hello.
struct Welcome {
  static constexpr std::string_view kName = "welcome";
  auto get_fields() { return std::tie(session_id, window_bytes, max_bytes_per_second, comparison_bytes); }

  std::uint64_t session_id = 0;
  // The sender may send this many bytes beyond Ack::written_offset.
  std::uint64_t window_bytes = 0;
  // Zero means no limit.
  std::uint64_t max_bytes_per_second = 0;
  // The length of the prefix that the receiver may already have, and for which it expects Checkpoint messages.
  std::uint64_t comparison_bytes = 0;
};

// Rejects a Hello. The receiver keeps running.
struct Refusal {
  static constexpr std::string_view kName = "refusal";
  auto get_fields() { return std::tie(); }

  std::string reason;
};

// The checksum of the source up to one offset of a CheckpointList.
struct Checkpoint {
  static constexpr std::string_view kName = "checkpoint";
  auto get_fields() { return std::tie(index, digest.high, digest.low); }

  std::uint64_t index = 0;
  Digest digest;
};

// Ends the comparison: the receiver has the data before `offset`.
struct Start {
  static constexpr std::string_view kName = "start";
  auto get_fields() { return std::tie(offset); }

  std::uint64_t offset = 0;
};

// `size` bytes of the stream. `data` is a zstd frame if it is shorter than that.
struct Chunk {
  static constexpr std::string_view kName = "chunk";
  auto get_fields() { return std::tie(offset, size); }

  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  reactor::Slice data;
};

// The receiver's progress. It is also the receiver's keep-alive message.
struct Ack {
  static constexpr std::string_view kName = "ack";
  auto get_fields() { return std::tie(written_offset, chunk_count); }
  bool operator==(const Ack&) const = default;

  std::uint64_t written_offset = 0;
  // How many chunks have arrived on this connection.
  std::uint64_t chunk_count = 0;
};

struct KeepAlive {
  static constexpr std::string_view kName = "keep-alive";
  auto get_fields() { return std::tie(); }
};

// The source has ended normally. It may overtake chunks.
struct End {
  static constexpr std::string_view kName = "end";
  auto get_fields() { return std::tie(size, digest.high, digest.low); }
  bool operator==(const End&) const = default;

  std::uint64_t size = 0;
  Digest digest;
};

// The receiver has verified the stream and committed it.
struct Committed {
  static constexpr std::string_view kName = "committed";
  auto get_fields() { return std::tie(); }
};

// Either side has failed.
struct Abort {
  static constexpr std::string_view kName = "abort";
  auto get_fields() { return std::tie(); }

  std::string reason;
};

// Acknowledges Committed, Abort or the sender's Close.
struct Close {
  static constexpr std::string_view kName = "close";
  auto get_fields() { return std::tie(); }
};

// A message's type on the wire is its index plus 1, so new ones go last.
using Message =
    std::variant<Hello, Welcome, Refusal, Checkpoint, Start, Chunk, Ack, KeepAlive, End, Committed, Abort, Close>;

}  // namespace commands::transfer
