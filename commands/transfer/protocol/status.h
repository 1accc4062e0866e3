#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "commands/common/log/command_result.h"
#include "commands/transfer/protocol/messages.h"
#include "reactor/base/clock.h"
#include "reactor/base/error.h"

namespace commands::transfer {

// The settings that both sides have.
struct TransferSettings {
  std::size_t buffer_bytes = 64U << 20;
  // Zero means no limit. The sender applies the lower value of the two sides.
  std::size_t max_bytes_per_second = 0;
  reactor::Duration retry_timeout = std::chrono::seconds(60);
};

// The progress of one side of a transfer.
struct TransferStatus {
  // Set once the receiver has accepted the sender.
  std::optional<reactor::Instant> start_time;
  // Known if the source is a regular file.
  std::optional<std::uint64_t> total_bytes;
  // The prefix that the receiver has written, of which `reused_bytes` were in FILE.part already.
  std::uint64_t written_bytes = 0;
  std::uint64_t reused_bytes = 0;
  bool is_comparing = false;
  std::size_t stream_count = 0;
  // Streams that fail together count once.
  std::uint64_t reconnect_count = 0;
  // Set once the receiver has committed the stream.
  std::optional<Digest> digest;
};

// The callbacks through which a Sender or a Receiver reports to its owner.
struct TransferObserver {
  // Called at most once. It must call close(), which the owner also does for a failure of its own.
  std::function<void(CommandResult)> on_complete;
  // A connection has opened or failed. For -v.
  std::function<void(const std::string&)> on_event = [](const std::string& /*line*/) {};
  // Something that the user should know, and that does not change the result.
  std::function<void(const std::string&)> on_warning = [](const std::string& /*line*/) {};
};

// Returns the reason that an Abort message gives for `failure`.
std::string describe_failure(const CommandResult& failure);
// Returns the error for a connection that Heartbeat has found silent.
reactor::Error make_silence_error();
// Returns the error for a message that the peer must not send, or not in this state.
reactor::Error make_unexpected_message_error(const Message& message);

}  // namespace commands::transfer
