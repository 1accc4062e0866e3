#include "commands/transfer/sender/chunk_scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace commands::transfer {
namespace {

using namespace std::chrono_literals;

// A chunk takes about this long on its stream. Larger ones are cheaper, but a failure wastes the one that is in
// transit.
constexpr double kSecondsPerChunk = 0.025;
// Bounds the bookkeeping for a source that writes a few bytes at a time.
constexpr std::size_t kMaxUnacknowledgedChunksPerStream = 1024;
// A chunk is overdue after twice the usual latency plus this.
constexpr reactor::Duration kOverdueMargin = 20ms;
// Only the chunks with the lowest offsets hold the window back.
constexpr std::size_t kMaxOverdueCandidateCount = 64;

}  // namespace

ChunkScheduler::ChunkScheduler(reactor::EventLoop& loop, reactor::WorkExecutor& executor, CompressionMode mode,
                               reactor::Duration round_trip_time, reactor::Task on_ready)
    : loop_(loop),
      queue_(loop, executor, mode, std::move(on_ready)),
      latency_(round_trip_time),
      bottleneck_start_time_(loop.now()) {}

void ChunkScheduler::remove_stream(const Connection& connection) {
  const auto stream = std::ranges::find(streams_, &connection, &Stream::connection);
  for (const Transmission& transmission : stream->unacknowledged) {
    const auto chunk = sent_chunks_.find(transmission.offset);
    if (chunk == sent_chunks_.end() || --chunk->second.stream_count > 0) continue;
    queue_.add(chunk->first, std::move(chunk->second.source_data));
    sent_chunks_.erase(chunk);
  }
  streams_.erase(stream);
}

Connection* ChunkScheduler::find_surplus_stream() const {
  for (const Stream& stream : streams_ | std::views::drop(active_stream_count_)) {
    if (stream.unacknowledged.empty()) return stream.connection;
  }
  return nullptr;
}

void ChunkScheduler::send_chunks() {
  Stream* stream = nullptr;
  while ((stream = find_writable_stream())) {
    if (std::optional<ChunkQueue::Entry> entry = queue_.take_chunk()) {
      SentChunk& chunk = sent_chunks_[entry->offset];
      chunk.source_data = std::move(entry->source_data);
      send_chunk(*stream, entry->offset, chunk, std::move(entry->wire_data));
    } else if (queue_.get_byte_count() > 0 || !try_resend_overdue_chunk(*stream)) {
      break;
    }
  }
  queue_.compress_ahead();
  if (stream) return set_bottleneck(queue_.is_waiting_for_compression() ? Bottleneck::compression : Bottleneck::other);
  set_bottleneck(streams_.empty() ? Bottleneck::other : Bottleneck::network);
}

// Prefers the stream with the least in transit, which avoids one that has stalled.
ChunkScheduler::Stream* ChunkScheduler::find_writable_stream() {
  Stream* best = nullptr;
  for (Stream& stream : streams_ | std::views::take(active_stream_count_)) {
    if (stream.unacknowledged.size() == kMaxUnacknowledgedChunksPerStream || !stream.connection->is_writable())
      continue;
    if (!best || stream.unacknowledged_bytes < best->unacknowledged_bytes) best = &stream;
  }
  return best;
}

void ChunkScheduler::send_chunk(Stream& stream, std::uint64_t offset, SentChunk& chunk, reactor::Slice wire_data) {
  const std::size_t size = chunk.source_data.size();
  chunk.last_send_time = loop_.now();
  ++chunk.stream_count;
  stream.unacknowledged.push_back({offset, wire_data.size(), chunk.last_send_time, chunk.stream_count > 1});
  stream.unacknowledged_bytes += wire_data.size();
  sent_offset_ = std::max(sent_offset_, offset + size);
  sample_.sent_source_bytes += size;
  stream.connection->send(Chunk{offset, size, std::move(wire_data)});
}

bool ChunkScheduler::try_resend_overdue_chunk(Stream& stream) {
  const reactor::Instant now = loop_.now();
  // `stream` must have delivered everything that is as old as the chunk, which also rules out the chunk's own streams.
  const reactor::Instant oldest_time = stream.unacknowledged.empty() ? now : stream.unacknowledged.front().time;
  std::size_t duplicate_count = 0;
  for (auto& [offset, chunk] : sent_chunks_ | std::views::take(kMaxOverdueCandidateCount)) {
    const bool is_overdue = now - chunk.last_send_time >= (2 * latency_ + kOverdueMargin) * chunk.stream_count;
    if (is_overdue && chunk.last_send_time < oldest_time) {
      send_chunk(stream, offset, chunk, chunk.source_data.share());
      return true;
    }
    if (chunk.stream_count > 1 && ++duplicate_count == max_duplicate_count_) break;
  }
  return false;
}

void ChunkScheduler::record_delivery(const Transmission& transmission) {
  const bool is_first_copy = sent_chunks_.erase(transmission.offset) > 0;
  if (transmission.is_duplicate) max_duplicate_count_ = is_first_copy ? max_duplicate_count_ + 2 : 1;
  latency_ += (loop_.now() - transmission.time - latency_) / 8;
  sample_.acknowledged_wire_bytes += transmission.wire_bytes;
  ++acknowledged_chunk_count_;
}

reactor::Result<> ChunkScheduler::record_ack(const Connection& connection, const Ack& ack) {
  Stream& stream = *std::ranges::find(streams_, &connection, &Stream::connection);
  const std::uint64_t sent_count = stream.acknowledged_count + stream.unacknowledged.size();
  if (ack.chunk_count < stream.acknowledged_count || ack.chunk_count > sent_count) {
    return std::unexpected(reactor::Error(fmt::format("ack counts {} chunks; expected {} to {}", ack.chunk_count,
                                                      stream.acknowledged_count, sent_count)));
  }
  for (; stream.acknowledged_count < ack.chunk_count; ++stream.acknowledged_count) {
    record_delivery(stream.unacknowledged.front());
    stream.unacknowledged_bytes -= stream.unacknowledged.front().wire_bytes;
    stream.unacknowledged.pop_front();
  }
  // This covers the chunks whose own acknowledgement was lost.
  queue_.discard_before(ack.written_offset);
  while (!sent_chunks_.empty()) {
    const auto& [offset, chunk] = *sent_chunks_.begin();
    if (offset + chunk.source_data.size() > ack.written_offset) break;
    sent_chunks_.erase(sent_chunks_.begin());
  }
  return {};
}

void ChunkScheduler::set_bottleneck(Bottleneck bottleneck) {
  const reactor::Instant now = loop_.now();
  const reactor::Duration elapsed_time = now - std::exchange(bottleneck_start_time_, now);
  sample_.duration += elapsed_time;
  if (bottleneck_ == Bottleneck::network) sample_.network_wait_time += elapsed_time;
  if (bottleneck_ == Bottleneck::compression) sample_.compression_wait_time += elapsed_time;
  bottleneck_ = bottleneck;
}

LoadSample ChunkScheduler::take_sample() {
  set_bottleneck(bottleneck_);
  const LoadSample sample = std::exchange(sample_, {});
  const double stream_rate =
      sample.get_rate(sample.acknowledged_wire_bytes) / static_cast<double>(active_stream_count_);
  queue_.set_chunk_bytes(static_cast<std::size_t>(stream_rate * kSecondsPerChunk));
  queue_.record_sample(sample);
  return sample;
}

}  // namespace commands::transfer
