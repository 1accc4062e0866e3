#include "commands/transfer/sender/sender_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace commands::transfer {
namespace {

// Under --limit-rate, more streams than one per this rate cannot be faster.
constexpr std::uint64_t kMinBytesPerSecondPerStream = 1U << 20;
// A stream that carries less does not make up for its handshakes.
constexpr std::uint64_t kMinFileBytesPerStream = 256 * 1024;
// A file can be read at any time, so only this many blocks are read before they can be sent. A pipe is read as far as
// the window allows, so that its writer does not wait.
constexpr std::size_t kFileReadAheadBlockCount = 16;

// Zero means no limit.
std::uint64_t get_lower_limit(std::uint64_t first, std::uint64_t second) {
  return first == 0 || second == 0 ? std::max(first, second) : std::min(first, second);
}

std::size_t get_block_bytes(std::uint64_t window_bytes) {
  return std::clamp<std::size_t>(std::bit_floor(window_bytes / SourceReader::kMaxPendingReadCount), 1, kMaxChunkBytes);
}

std::size_t get_max_stream_count(std::uint64_t max_bytes_per_second, std::optional<std::uint64_t> file_bytes) {
  const std::uint64_t rate_count =
      max_bytes_per_second > 0 ? max_bytes_per_second / kMinBytesPerSecondPerStream : UINT64_MAX;
  const std::uint64_t size_count = file_bytes.value_or(UINT64_MAX) / kMinFileBytesPerStream;
  return std::clamp<std::size_t>(std::min(rate_count, size_count), 1, kMaxStreamCount);
}

}  // namespace

SenderSession::SenderSession(reactor::EventLoop& loop, Source& source, reactor::WorkExecutor& compression_executor,
                             const SenderSettings& settings, const Welcome& welcome, reactor::Duration round_trip_time)
    : source_(source),
      settings_(settings),
      id_(welcome.session_id),
      window_bytes_(welcome.window_bytes),
      max_bytes_per_second_(get_lower_limit(settings.max_bytes_per_second, welcome.max_bytes_per_second)),
      reader_(source, *this, get_block_bytes(window_bytes_), welcome.comparison_bytes),
      scheduler_(loop, compression_executor, settings.compression, round_trip_time, [this] { move_data(); }),
      stream_tuner_(round_trip_time, get_max_stream_count(max_bytes_per_second_, source.get_file_bytes())) {
  const std::uint64_t new_bytes = source.get_file_bytes().value_or(0) - welcome.comparison_bytes;
  if (new_bytes > kMinFileBytesPerStream) stream_tuner_.record_backlog();
}

// A message that was sent on another connection may have been lost with it, so each connection repeats them all.
void SenderSession::add_connection(Connection& connection) {
  if (max_bytes_per_second_ > 0 && !is_stopped_) connection.limit_rate(max_bytes_per_second_);
  for (const Checkpoint& checkpoint : reader_.checkpoints()) connection.send(checkpoint);
  if (end_message() && !is_stopped_) connection.send(*end_message());
  connections_.push_back(&connection);
  scheduler_.add_stream(connection);
}

void SenderSession::remove_connection(Connection& connection) {
  std::erase(connections_, &connection);
  scheduler_.remove_stream(connection);
  stream_tuner_.discard_measurement();
}

void SenderSession::on_checkpoint(const Checkpoint& checkpoint) {
  for (Connection* connection : connections_) connection->send(checkpoint);
}

void SenderSession::on_source_data(std::uint64_t offset, reactor::Slice data) {
  scheduler_.add_data(offset, std::move(data));
  move_data();
  if (scheduler_.get_queued_bytes() > reader_.block_bytes()) stream_tuner_.record_backlog();
}

void SenderSession::on_source_end(const End& end) {
  for (Connection* connection : connections_) connection->send(end);
}

reactor::Result<> SenderSession::handle_start(const Start& start) {
  return reader_.resume_at(start.offset).transform([&] { written_offset_ = std::max(written_offset_, start.offset); });
}

reactor::Result<> SenderSession::handle_ack(const Connection& connection, const Ack& ack) {
  const std::uint64_t max_offset = get_sent_offset();
  if (ack.written_offset > max_offset) {
    return std::unexpected(
        reactor::Error(fmt::format("ack has offset {}; expected at most {}", ack.written_offset, max_offset)));
  }
  written_offset_ = std::max(written_offset_, ack.written_offset);
  return scheduler_.record_ack(connection, ack);
}

void SenderSession::move_data() {
  if (is_stopped_) return;
  scheduler_.set_active_stream_count(get_target_stream_count());
  scheduler_.send_chunks();
  std::uint64_t limit_offset = written_offset_ + window_bytes_;
  if (source_.get_file_bytes()) {
    const std::uint64_t unqueued_offset = reader_.get_read_offset() - scheduler_.get_queued_bytes();
    limit_offset = std::min(limit_offset, unqueued_offset + kFileReadAheadBlockCount * reader_.block_bytes());
  }
  reader_.read_until(limit_offset);
}

void SenderSession::tune_transfer() {
  if (is_stopped_) return;
  stream_tuner_.record_sample(scheduler_.take_sample());
  // The file may be read to its end long before the receiver has written it.
  const bool is_written = end_message() && end_message()->size == written_offset_;
  if (source_.get_file_bytes() && !is_written) source_.check_unchanged();
  move_data();
}

void SenderSession::stop() {
  is_stopped_ = true;
  reader_.stop();
}

std::size_t SenderSession::get_target_stream_count() const {
  return settings_.stream_count > 0 ? settings_.stream_count : stream_tuner_.stream_count();
}

// The prefix that the receiver has reused counts as sent.
std::uint64_t SenderSession::get_sent_offset() const {
  return std::max(scheduler_.sent_offset(), reader_.start_offset());
}

bool SenderSession::has_sent_everything() const { return end_message() && end_message()->size == get_sent_offset(); }

void SenderSession::fill_status(TransferStatus& status) const {
  status.written_bytes = std::max(status.written_bytes, written_offset_);
  status.reused_bytes = reader_.start_offset();
  status.is_comparing = reader_.is_comparing();
}

}  // namespace commands::transfer
