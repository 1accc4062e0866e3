#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

#include "commands/transfer/protocol/messages.h"
#include "commands/transfer/protocol/range_buffer.h"
#include "commands/transfer/receiver/callback_scope.h"
#include "commands/transfer/receiver/sink.h"
#include "reactor/process/worker_pool.h"

namespace commands::transfer {

// Turns chunks back into the stream: it decompresses and reorders them, writes them to the sink, verifies the checksum,
// and commits.
class StreamAssembler : reactor::NonCopyable {
 public:
  enum class State : std::uint8_t { receiving, verified, flushing, committing, committed };

  // The listener may destroy the assembler in any method but on_written().
  class Listener {
   public:
    // written_offset() has advanced.
    virtual void on_written() = 0;
    virtual void on_committed() = 0;
    virtual void on_stream_error(const reactor::Error& error) = 0;

   protected:
    ~Listener() = default;
  };

  // Starts the sink. `prefix` is the checksum of what it keeps.
  StreamAssembler(Sink& sink, reactor::WorkExecutor& decompression_executor, Listener& listener,
                  std::uint64_t window_bytes, const Checksum& prefix);

  // False if the chunks in memory have reached their limit, which takes many duplicates or many tiny fragments.
  bool has_space_for(const Chunk& chunk) const;
  // These fail if the message is impossible, or if the stream is complete and has the wrong checksum.
  reactor::Result<> add_chunk(Chunk chunk);
  reactor::Result<> set_end(const End& end);

  State state() const { return state_; }
  std::uint64_t written_offset() const { return written_offset_; }
  Digest get_digest() const { return checksum_.get_digest(); }

 private:
  reactor::Result<> check_chunk(const Chunk& chunk) const;
  void start_decompressions();
  void on_decompressed(std::uint64_t offset, reactor::Result<reactor::Slice> data);
  reactor::Result<> add_source_data(std::uint64_t offset, reactor::Slice data);
  reactor::Result<> verify_if_complete();
  void advance_sink();
  void on_batch_written(std::size_t byte_count);
  void commit();

  Sink& sink_;
  reactor::WorkExecutor& executor_;
  Listener& listener_;
  std::uint64_t window_bytes_;
  State state_ = State::receiving;
  std::optional<End> end_;
  // The end of the furthest chunk.
  std::uint64_t received_offset_;

  // A chunk passes through these in order.
  std::deque<Chunk> compressed_;
  std::size_t compressed_bytes_ = 0;
  std::size_t decompression_count_ = 0;
  RangeBuffer out_of_order_;
  Checksum checksum_;
  RangeBuffer unwritten_;
  std::size_t pending_write_count_ = 0;
  std::uint64_t written_offset_;

  CallbackScope scope_;
};

}  // namespace commands::transfer
