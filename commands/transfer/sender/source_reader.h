#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "commands/transfer/protocol/checkpoint_list.h"
#include "commands/transfer/protocol/messages.h"
#include "commands/transfer/sender/source.h"
#include "reactor/base/error.h"
#include "reactor/base/non_copyable.h"

namespace commands::transfer {

// Reads and hashes a Source: first the prefix that the receiver may already have, and after resume_at() the stream.
class SourceReader : reactor::NonCopyable {
 public:
  class Listener {
   public:
    virtual void on_checkpoint(const Checkpoint& checkpoint) = 0;
    virtual void on_source_data(std::uint64_t offset, reactor::Slice data) = 0;
    virtual void on_source_end(const End& end) = 0;

   protected:
    ~Listener() = default;
  };

  // This many reads are pending at most, so that the source's thread need not wait for the loop.
  static constexpr std::size_t kMaxPendingReadCount = 4;

  // Starts to compute the checkpoints of the first `comparison_bytes`. `block_bytes` is the size of a read.
  SourceReader(Source& source, Listener& listener, std::size_t block_bytes, std::uint64_t comparison_bytes);

  // Ends the comparison. Fails unless `offset` is 0 or that of a checkpoint. A repeated call must have the same offset.
  reactor::Result<> resume_at(std::uint64_t offset);
  // Starts reads that end at or before `limit_offset`.
  void read_until(std::uint64_t limit_offset);
  // No read starts after this, and the listener is not called again.
  void stop() { state_ = State::stopped; }

  bool is_comparing() const { return state_ == State::comparing; }
  std::size_t block_bytes() const { return block_bytes_; }
  std::uint64_t start_offset() const { return start_offset_; }
  std::uint64_t get_read_offset() const { return checksum_.size(); }
  // What the listener has received, for a new connection.
  const std::vector<Checkpoint>& checkpoints() const { return checkpoints_; }
  const std::optional<End>& end_message() const { return end_; }

 private:
  enum class State : std::uint8_t { comparing, streaming, stopped };

  void read_prefix();
  void on_prefix_read(const reactor::Slice& data);
  void add_checkpoint(Digest digest);
  void on_stream_read(reactor::Slice data);

  Source& source_;
  Listener& listener_;
  std::size_t block_bytes_;
  State state_ = State::comparing;
  CheckpointList prefix_;
  std::vector<Checkpoint> checkpoints_;
  std::uint64_t start_offset_ = 0;
  Checksum checksum_;
  std::size_t pending_read_count_ = 0;
  std::optional<End> end_;
};

}  // namespace commands::transfer
