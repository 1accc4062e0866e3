#include "commands/transfer/receiver/receiver_session.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace commands::transfer {
namespace {

// Progress of this fraction of the window is acknowledged at once. Less waits for a chunk or a tick.
constexpr std::uint64_t kAcksPerWindow = 16;

}  // namespace

ReceiverSession::ReceiverSession(Sink& sink, reactor::WorkExecutor& decompression_executor, Listener& listener,
                                 const TransferSettings& settings, const Hello& hello, std::uint64_t id)
    : sink_(sink),
      executor_(decompression_executor),
      listener_(listener),
      sender_id_(hello.sender_id),
      welcome_{id, std::min(settings.buffer_bytes, hello.buffer_bytes), settings.max_bytes_per_second} {
  if (hello.file_bytes != Hello::kNotRegularFile) {
    welcome_.comparison_bytes = std::min(hello.file_bytes, sink.get_stored_bytes().value_or(0));
  }
  if (welcome_.comparison_bytes == 0) {
    start_stream({});
  } else {
    matcher_.emplace(sink, welcome_.comparison_bytes, [this](const Checksum& prefix) { start_stream(prefix); });
  }
}

void ReceiverSession::start_stream(const Checksum& prefix) {
  matcher_.reset();
  start_offset_ = prefix.size();
  assembler_.emplace(sink_, executor_, static_cast<StreamAssembler::Listener&>(*this), welcome_.window_bytes, prefix);
  for (const Stream& stream : streams_) stream.connection->send(Start{start_offset_});
}

void ReceiverSession::add_connection(Connection& connection) {
  streams_.push_back({&connection});
  connection.send(welcome_);
  if (assembler_) connection.send(Start{start_offset_});
  if (get_state() == StreamAssembler::State::committed) connection.send(Committed{});
}

void ReceiverSession::remove_connection(const Connection& connection) {
  std::erase_if(streams_, [&](const Stream& stream) { return stream.connection == &connection; });
}

bool ReceiverSession::has_connection(const Connection& connection) const {
  return std::ranges::contains(streams_, &connection, &Stream::connection);
}

ReceiverSession::Stream& ReceiverSession::get_stream(const Connection& connection) {
  assert(has_connection(connection));
  return *std::ranges::find(streams_, &connection, &Stream::connection);
}

reactor::Result<> ReceiverSession::handle_message(const Connection& connection, Message message) {
  if (std::holds_alternative<KeepAlive>(message)) return {};
  if (const auto* checkpoint = std::get_if<Checkpoint>(&message)) {
    // The sender continues until it gets the Start.
    return matcher_ ? matcher_->add_checkpoint(*checkpoint) : reactor::Result<>();
  }
  if (const auto* end = std::get_if<End>(&message); end && assembler_) return assembler_->set_end(*end);
  if (auto* chunk = std::get_if<Chunk>(&message); chunk && assembler_) {
    ++get_stream(connection).chunk_count;
    active_connection_ = &connection;
    return assembler_->add_chunk(std::move(*chunk));
  }
  return std::unexpected(make_unexpected_message_error(message));
}

void ReceiverSession::send_ack(const Connection& connection, bool is_forced) {
  Stream& stream = get_stream(connection);
  const Ack ack{assembler_ ? assembler_->written_offset() : 0, stream.chunk_count};
  // Each Ack replaces the earlier ones, so none needs to be queued.
  if ((ack == stream.last_ack && !is_forced) || !connection.is_writable()) return;
  stream.last_ack = ack;
  stream.connection->send(ack);
}

void ReceiverSession::on_written() {
  const auto stream = std::ranges::find(streams_, active_connection_, &Stream::connection);
  if (stream == streams_.end()) return;
  const std::uint64_t unacknowledged_bytes = assembler_->written_offset() - stream->last_ack.written_offset;
  if (unacknowledged_bytes >= welcome_.window_bytes / kAcksPerWindow) send_ack(*stream->connection);
}

void ReceiverSession::on_committed() {
  for (const Stream& stream : streams_) stream.connection->send(Committed{});
  listener_.on_committed();
}

StreamAssembler::State ReceiverSession::get_state() const {
  return assembler_ ? assembler_->state() : StreamAssembler::State::receiving;
}

void ReceiverSession::fill_status(TransferStatus& status) const {
  status.is_comparing = matcher_.has_value();
  status.written_bytes = matcher_ ? matcher_->get_matched_bytes() : assembler_->written_offset();
  status.reused_bytes = matcher_ ? status.written_bytes : start_offset_;
  status.stream_count = streams_.size();
  if (get_state() == StreamAssembler::State::committed) status.digest = assembler_->get_digest();
}

}  // namespace commands::transfer
