#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "commands/transfer/protocol/range_buffer.h"
#include "commands/transfer/sender/compression_tuner.h"
#include "reactor/process/worker_pool.h"

namespace commands::transfer {

enum class CompressionMode : std::uint8_t { automatic, always, never };

// The data that is waiting to be sent, or to be sent again. It cuts chunks, lowest offset first, and compresses a few
// of them in advance.
class ChunkQueue : reactor::NonCopyable {
 public:
  struct Entry {
    std::uint64_t offset = 0;
    reactor::Slice source_data;
    // What to send: a zstd frame, or the source data itself.
    reactor::Slice wire_data;
  };

  // `on_compressed` is called whenever take_chunk() may have become able to return a chunk.
  ChunkQueue(reactor::EventLoop& loop, reactor::WorkExecutor& executor, CompressionMode mode,
             reactor::Task on_compressed);

  void add(std::uint64_t offset, reactor::Slice data) { uncut_.insert(offset, std::move(data)); }
  void discard_before(std::uint64_t offset) { uncut_.discard_before(offset); }
  // Returns null if the queue is empty, or if its next chunk is still being compressed.
  std::optional<Entry> take_chunk();
  // Starts to compress the next chunks, if that is worth it.
  void compress_ahead();

  // Sets the size that a chunk should have on the wire, within limits.
  void set_chunk_bytes(std::size_t byte_count);
  // Completes `sample` with what happened here since the last call, and tunes the compression.
  void record_sample(LoadSample sample);

  std::size_t get_byte_count() const { return uncut_.byte_count() + cut_bytes_; }
  bool is_waiting_for_compression() const { return ready_.empty() && running_count_ > 0 && must_compress(); }

 private:
  static constexpr std::size_t kMinChunkBytes = 16 * 1024;

  bool should_compress() const;
  bool must_compress() const;
  void start_compression(int level);
  void on_compression_done(Entry entry, reactor::Duration elapsed_time);

  reactor::EventLoop& loop_;
  reactor::WorkExecutor& executor_;
  CompressionMode mode_;
  reactor::Task on_compressed_;
  CompressionTuner tuner_;
  std::size_t chunk_bytes_ = kMinChunkBytes;
  // A chunk for compression is cut this many times larger.
  std::size_t last_ratio_ = 1;
  RangeBuffer uncut_;
  // The chunks that have been cut for compression are running or ready.
  std::size_t cut_bytes_ = 0;
  std::size_t running_count_ = 0;
  std::map<std::uint64_t, Entry> ready_;
  // For the next LoadSample.
  reactor::Duration compression_time_{};
  std::uint64_t skipped_bytes_ = 0;
  // While the data is incompressible, only one chunk is tried at a time, and not before `next_try_time_`.
  bool is_compressible_ = true;
  reactor::Instant next_try_time_;
};

}  // namespace commands::transfer
