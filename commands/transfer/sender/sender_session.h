#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "commands/transfer/protocol/status.h"
#include "commands/transfer/sender/chunk_scheduler.h"
#include "commands/transfer/sender/source_reader.h"
#include "commands/transfer/sender/stream_tuner.h"

namespace commands::transfer {

// The settings of a Sender.
struct SenderSettings : TransferSettings {
  // Zero selects the count automatically.
  std::size_t stream_count = 0;
  // Otherwise a name that does not resolve at the first connect is an error at once.
  bool retries_unknown_host = false;
  CompressionMode compression = CompressionMode::automatic;
};

// Moves the source's data to the connections, from the first Welcome on. It outlives any of the connections.
class SenderSession final : SourceReader::Listener {
 public:
  // `round_trip_time` is the time that the Welcome took.
  SenderSession(reactor::EventLoop& loop, Source& source, reactor::WorkExecutor& compression_executor,
                const SenderSettings& settings, const Welcome& welcome, reactor::Duration round_trip_time);

  void add_connection(Connection& connection);
  void remove_connection(Connection& connection);
  // These fail if the message is impossible.
  reactor::Result<> handle_start(const Start& start);
  reactor::Result<> handle_ack(const Connection& connection, const Ack& ack);
  // Sends and reads as much as the connections and the window allow.
  void move_data();
  // Call it every kTickInterval.
  void tune_transfer();
  // No more data is read or sent.
  void stop();

  std::uint64_t id() const { return id_; }
  std::size_t get_target_stream_count() const;
  Connection* find_surplus_connection() const { return scheduler_.find_surplus_stream(); }
  // Set once the source has ended.
  const std::optional<End>& end_message() const { return reader_.end_message(); }
  // Whether the receiver may have the whole stream.
  bool has_sent_everything() const;
  bool has_unsent_data() const { return scheduler_.get_queued_bytes() > 0; }
  // Changes whenever data is acknowledged.
  std::uint64_t get_progress_count() const { return written_offset_ + scheduler_.acknowledged_chunk_count(); }
  void fill_status(TransferStatus& status) const;

 private:
  void on_checkpoint(const Checkpoint& checkpoint) override;
  void on_source_data(std::uint64_t offset, reactor::Slice data) override;
  void on_source_end(const End& end) override;
  std::uint64_t get_sent_offset() const;

  Source& source_;
  const SenderSettings& settings_;
  std::uint64_t id_;
  std::uint64_t window_bytes_;
  std::uint64_t max_bytes_per_second_;
  std::vector<Connection*> connections_;
  SourceReader reader_;
  ChunkScheduler scheduler_;
  StreamTuner stream_tuner_;
  std::uint64_t written_offset_ = 0;
  bool is_stopped_ = false;
};

}  // namespace commands::transfer
