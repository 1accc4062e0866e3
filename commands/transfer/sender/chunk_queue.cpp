#include "commands/transfer/sender/chunk_queue.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "commands/transfer/protocol/compression.h"
#include "commands/transfer/protocol/messages.h"

namespace commands::transfer {
namespace {

using reactor::Slice;
using Coverage = CompressionTuner::Coverage;

// A chunk is sent uncompressed unless compression saves 1/32 of it.
constexpr std::size_t kMinSavingDivisor = 32;
// Streams become writable in bursts, which these compressed chunks are for.
constexpr std::size_t kMaxReadyCount = 8;
// Incompressible data costs at most 1/50 of one core.
constexpr int kIdleTimePerCompressionTime = 50;

}  // namespace

ChunkQueue::ChunkQueue(reactor::EventLoop& loop, reactor::WorkExecutor& executor, CompressionMode mode,
                       reactor::Task on_compressed)
    : loop_(loop),
      executor_(executor),
      mode_(mode),
      on_compressed_(std::move(on_compressed)),
      tuner_(executor.get_concurrency(), mode == CompressionMode::automatic) {}

// A power of two divides the source's blocks evenly.
void ChunkQueue::set_chunk_bytes(std::size_t byte_count) {
  chunk_bytes_ = std::clamp(std::bit_floor(byte_count), kMinChunkBytes, kMaxChunkBytes);
}

// Whether the threads should work at full speed, as opposed to trying a chunk now and then.
bool ChunkQueue::should_compress() const {
  return mode_ == CompressionMode::always ||
         (mode_ == CompressionMode::automatic && is_compressible_ && tuner_.coverage() != Coverage::none);
}

bool ChunkQueue::must_compress() const { return should_compress() && tuner_.coverage() == Coverage::all; }

std::optional<ChunkQueue::Entry> ChunkQueue::take_chunk() {
  if (!ready_.empty()) {
    Entry entry = std::move(ready_.extract(ready_.begin()).mapped());
    cut_bytes_ -= entry.source_data.size();
    return entry;
  }
  // With partial coverage, the threads get their share first.
  compress_ahead();
  if (uncut_.empty() || must_compress()) return std::nullopt;
  const auto [offset, data] = uncut_.take_front(chunk_bytes_);
  if (should_compress()) skipped_bytes_ += data.size();
  return Entry{offset, data.share(), data.share()};
}

void ChunkQueue::compress_ahead() {
  if (mode_ == CompressionMode::never || tuner_.coverage() == Coverage::none) return;
  const std::size_t max_cut_count = 2 * executor_.get_concurrency() + kMaxReadyCount;
  while (!uncut_.empty() && running_count_ + ready_.size() < max_cut_count &&
         (should_compress() || (running_count_ == 0 && loop_.now() >= next_try_time_))) {
    start_compression(tuner_.get_level());
  }
}

void ChunkQueue::start_compression(int level) {
  const auto [offset, data] = uncut_.take_front(std::min(chunk_bytes_ * last_ratio_, kMaxChunkBytes));
  cut_bytes_ += data.size();
  ++running_count_;
  // The worker gets a copy, because `data` may share its buffer with other chunks.
  Entry entry{offset, Slice::copy_of(data.view()), Slice::allocate(data.size() - data.size() / kMinSavingDivisor - 1)};
  executor_.submit([this, clock = loop_.clock(), level, entry = std::move(entry)]() mutable -> reactor::Task {
    const reactor::Instant start_time = clock();
    entry.wire_data.truncate(compress(entry.source_data.view(), entry.wire_data.span(), level).value_or(0));
    return [this, entry = std::move(entry), elapsed_time = clock() - start_time]() mutable {
      on_compression_done(std::move(entry), elapsed_time);
    };
  });
}

void ChunkQueue::on_compression_done(Entry entry, reactor::Duration elapsed_time) {
  --running_count_;
  is_compressible_ = !entry.wire_data.empty();
  if (is_compressible_) {
    compression_time_ += elapsed_time;
  } else {
    entry.wire_data = entry.source_data.share();
    next_try_time_ = loop_.now() + kIdleTimePerCompressionTime * elapsed_time;
  }
  last_ratio_ = std::bit_floor(entry.source_data.size() / entry.wire_data.size());
  const std::uint64_t offset = entry.offset;
  ready_.emplace(offset, std::move(entry));
  on_compressed_();
}

void ChunkQueue::record_sample(LoadSample sample) {
  sample.compression_time = std::exchange(compression_time_, {});
  sample.skipped_source_bytes = std::exchange(skipped_bytes_, 0);
  tuner_.record_sample(sample);
}

}  // namespace commands::transfer
