#include "commands/transfer/receiver/stream_assembler.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands/transfer/protocol/compression.h"
#include "reactor/base/lifecycle.h"

namespace commands::transfer {
namespace {

using reactor::advance_state;
using reactor::Error;
using reactor::Result;
using reactor::Slice;

// While the sink writes one batch, the next is already waiting for it.
constexpr std::size_t kMaxPendingWriteCount = 2;
constexpr std::size_t kMaxBatchBytes = 1U << 20;
// What a held chunk costs beyond its data, and the allowance for that and for duplicates.
constexpr std::size_t kChunkOverheadBytes = 160;
constexpr std::size_t kSpareBytes = 2U << 20;
constexpr std::size_t kWindowBytesPerSpareByte = 32;

}  // namespace

StreamAssembler::StreamAssembler(Sink& sink, reactor::WorkExecutor& decompression_executor, Listener& listener,
                                 std::uint64_t window_bytes, const Checksum& prefix)
    : sink_(sink),
      executor_(decompression_executor),
      listener_(listener),
      window_bytes_(window_bytes),
      received_offset_(prefix.size()),
      checksum_(prefix),
      written_offset_(prefix.size()) {
  out_of_order_.discard_before(prefix.size());
  sink.start(prefix.size());
}

bool StreamAssembler::has_space_for(const Chunk& chunk) const {
  // The next chunk of the stream releases memory, so it is always accepted.
  if (chunk.offset <= checksum_.size() && compressed_.empty()) return true;
  const std::size_t held_bytes = compressed_bytes_ + out_of_order_.byte_count() + (checksum_.size() - written_offset_) +
                                 (compressed_.size() + out_of_order_.range_count()) * kChunkOverheadBytes;
  return held_bytes < window_bytes_ + window_bytes_ / kWindowBytesPerSpareByte + kSpareBytes;
}

Result<> StreamAssembler::check_chunk(const Chunk& chunk) const {
  if (chunk.data.empty() || chunk.size < chunk.data.size() || chunk.size > kMaxChunkBytes) {
    return std::unexpected(
        Error(fmt::format("chunk has {} bytes of data and a size of {}; expected 1 <= data <= size <= {}",
                          chunk.data.size(), chunk.size, kMaxChunkBytes)));
  }
  const std::uint64_t limit_offset = std::min(written_offset_ + window_bytes_, end_ ? end_->size : UINT64_MAX);
  if (chunk.offset > limit_offset || chunk.size > limit_offset - chunk.offset) {
    return std::unexpected(Error(fmt::format("chunk has {} bytes at offset {}; expected it to end at or before {}",
                                             chunk.size, chunk.offset, limit_offset)));
  }
  return {};
}

Result<> StreamAssembler::add_chunk(Chunk chunk) {
  if (Result<> result = check_chunk(chunk); !result) return result;
  received_offset_ = std::max(received_offset_, chunk.offset + chunk.size);
  if (chunk.offset + chunk.size <= checksum_.size()) return {};
  if (chunk.data.size() == chunk.size) return add_source_data(chunk.offset, std::move(chunk.data));
  compressed_bytes_ += chunk.data.size();
  compressed_.push_back(std::move(chunk));
  start_decompressions();
  return {};
}

// A chunk's output is allocated only when a thread is about to take it.
void StreamAssembler::start_decompressions() {
  while (!compressed_.empty() && decompression_count_ < 2 * executor_.get_concurrency()) {
    Chunk chunk = std::move(compressed_.front());
    compressed_.pop_front();
    compressed_bytes_ -= chunk.data.size();
    ++decompression_count_;
    Slice output = Slice::allocate(chunk.size);
    auto on_done = scope_.wrap_callback(
        [this, offset = chunk.offset](Result<Slice> data) { on_decompressed(offset, std::move(data)); });
    executor_.submit([input = std::move(chunk.data), output = std::move(output), on_done]() mutable -> reactor::Task {
      Result<Slice> data = decompress(input.view(), output.span()).transform([&] { return std::move(output); });
      // `input` returns to the pool of the loop, which allocated it.
      return [input = std::move(input), data = std::move(data), on_done]() mutable { on_done(std::move(data)); };
    });
  }
}

void StreamAssembler::on_decompressed(std::uint64_t offset, Result<Slice> data) {
  --decompression_count_;
  if (!data) return listener_.on_stream_error(Error(fmt::format("chunk at offset {} {}", offset, data.error().what())));
  if (const Result<> result = add_source_data(offset, *std::move(data)); !result) {
    return listener_.on_stream_error(result.error());
  }
  start_decompressions();
}

Result<> StreamAssembler::add_source_data(std::uint64_t offset, Slice data) {
  out_of_order_.insert(offset, std::move(data));
  while (!out_of_order_.empty() && out_of_order_.get_front_offset() == checksum_.size()) {
    RangeBuffer::Range range = out_of_order_.take_front();
    checksum_.append(range.data.view());
    unwritten_.insert(range.offset, std::move(range.data));
  }
  out_of_order_.discard_before(checksum_.size());
  return verify_if_complete().transform([this] { advance_sink(); });
}

Result<> StreamAssembler::set_end(const End& end) {
  if (end_ && end != *end_) return std::unexpected(Error("two end messages differ"));
  if (end.size < received_offset_) {
    return std::unexpected(
        Error(fmt::format("end has a size of {}; expected at least {}", end.size, received_offset_)));
  }
  end_ = end;
  return verify_if_complete().transform([this] { advance_sink(); });
}

Result<> StreamAssembler::verify_if_complete() {
  if (state_ != State::receiving || !end_ || checksum_.size() < end_->size) return {};
  if (get_digest() != end_->digest) {
    return std::unexpected(Error(fmt::format("the checksum of {} bytes is {}; expected {}", end_->size,
                                             get_digest().to_string(), end_->digest.to_string())));
  }
  advance_state(state_, State::verified);
  return {};
}

void StreamAssembler::advance_sink() {
  while (!unwritten_.empty() && pending_write_count_ < kMaxPendingWriteCount) {
    std::vector<Slice> batch;
    std::size_t byte_count = 0;
    while (!unwritten_.empty() && byte_count < kMaxBatchBytes) {
      byte_count += batch.emplace_back(unwritten_.take_front().data).size();
    }
    ++pending_write_count_;
    sink_.write(std::move(batch), scope_.wrap_callback([this, byte_count] { on_batch_written(byte_count); }));
  }
  if (state_ != State::verified || pending_write_count_ > 0) return;
  advance_state(state_, State::flushing);
  sink_.flush(scope_.wrap_callback([this] { commit(); }));
}

void StreamAssembler::on_batch_written(std::size_t byte_count) {
  --pending_write_count_;
  written_offset_ += byte_count;
  advance_sink();
  listener_.on_written();
}

void StreamAssembler::commit() {
  advance_state(state_, State::committing);
  sink_.commit(scope_.wrap_callback([this] {
    advance_state(state_, State::committed);
    listener_.on_committed();
  }));
}

}  // namespace commands::transfer
