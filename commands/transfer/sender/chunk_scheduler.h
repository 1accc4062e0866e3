#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "commands/transfer/protocol/connection.h"
#include "commands/transfer/sender/chunk_queue.h"

namespace commands::transfer {

// Gives each chunk to a stream that is writable, and keeps it until the receiver acknowledges it. The chunks of a
// stream that fails go back to the queue. An overdue chunk is sent again on a stream that would otherwise be idle, so
// one slow stream cannot stall the window.
class ChunkScheduler : reactor::NonCopyable {
 public:
  // `on_ready` asks the owner to call send_chunks().
  ChunkScheduler(reactor::EventLoop& loop, reactor::WorkExecutor& executor, CompressionMode mode,
                 reactor::Duration round_trip_time, reactor::Task on_ready);

  void add_stream(Connection& connection) { streams_.push_back({&connection}); }
  void remove_stream(const Connection& connection);
  // Only the first `count` streams get new chunks.
  void set_active_stream_count(std::size_t count) { active_stream_count_ = count; }
  // Returns a stream that is neither active nor waiting for an acknowledgement, or null.
  Connection* find_surplus_stream() const;

  void add_data(std::uint64_t offset, reactor::Slice data) { queue_.add(offset, std::move(data)); }
  // Sends chunks until the streams or the queue run out.
  void send_chunks();
  // Fails if `ack` counts more chunks than `connection` has sent, or fewer than before.
  reactor::Result<> record_ack(const Connection& connection, const Ack& ack);
  // Returns the load since the last call, and adapts the chunk size and the compression level to it.
  LoadSample take_sample();

  std::size_t get_queued_bytes() const { return queue_.get_byte_count(); }
  std::uint64_t acknowledged_chunk_count() const { return acknowledged_chunk_count_; }
  // The end of the furthest chunk that was ever sent.
  std::uint64_t sent_offset() const { return sent_offset_; }

 private:
  // One chunk on one stream.
  struct Transmission {
    std::uint64_t offset;
    std::size_t wire_bytes;
    reactor::Instant time;
    bool is_duplicate;
  };

  struct Stream {
    Connection* connection;
    std::deque<Transmission> unacknowledged;
    std::size_t unacknowledged_bytes = 0;
    std::uint64_t acknowledged_count = 0;
  };

  // A chunk that is in transit on `stream_count` streams.
  struct SentChunk {
    reactor::Slice source_data;
    reactor::Instant last_send_time;
    int stream_count = 0;
  };

  enum class Bottleneck : std::uint8_t { network, compression, other };

  Stream* find_writable_stream();
  void send_chunk(Stream& stream, std::uint64_t offset, SentChunk& chunk, reactor::Slice wire_data);
  bool try_resend_overdue_chunk(Stream& stream);
  void record_delivery(const Transmission& transmission);
  void set_bottleneck(Bottleneck bottleneck);

  reactor::EventLoop& loop_;
  ChunkQueue queue_;
  std::vector<Stream> streams_;
  std::size_t active_stream_count_ = 1;
  std::map<std::uint64_t, SentChunk> sent_chunks_;
  std::uint64_t sent_offset_ = 0;
  std::uint64_t acknowledged_chunk_count_ = 0;
  // The moving average of the time from sending a chunk to its acknowledgement.
  reactor::Duration latency_;
  // How many duplicates may be in transit. It grows while they arrive before their originals, because otherwise they
  // only take bandwidth from those.
  std::size_t max_duplicate_count_ = 1;
  LoadSample sample_;
  Bottleneck bottleneck_ = Bottleneck::other;
  reactor::Instant bottleneck_start_time_;
};

}  // namespace commands::transfer
