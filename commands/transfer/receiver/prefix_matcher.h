#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "commands/transfer/protocol/checkpoint_list.h"
#include "commands/transfer/protocol/messages.h"
#include "commands/transfer/receiver/callback_scope.h"
#include "commands/transfer/receiver/sink.h"
#include "reactor/base/error.h"

namespace commands::transfer {

// Finds how much of a sink's stored data matches the source, by comparing its checkpoints with the sender's.
class PrefixMatcher : reactor::NonCopyable {
 public:
  // `on_done` receives the checksum of the matching prefix, never before the constructor returns. It may destroy this
  // object. `comparison_bytes` must not be 0.
  PrefixMatcher(Sink& sink, std::uint64_t comparison_bytes, reactor::Callback<void(Checksum)> on_done);

  // Ignores a repeated checkpoint, and fails if one is skipped or is past the end.
  reactor::Result<> add_checkpoint(const Checkpoint& checkpoint);
  std::uint64_t get_matched_bytes() const;

 private:
  void read_next_block();
  void on_block_read(const reactor::Slice& data, std::size_t expected_bytes);
  void compare_checkpoints();
  void finish();

  Sink& sink_;
  reactor::Callback<void(Checksum)> on_done_;
  CheckpointList stored_;
  std::vector<Digest> source_digests_;
  std::uint64_t requested_bytes_ = 0;
  std::size_t matched_count_ = 0;
  CallbackScope scope_;
};

}  // namespace commands::transfer
