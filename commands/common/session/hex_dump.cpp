#include "commands/common/session/hex_dump.h"

#include <fmt/core.h>

#include <ctime>
#include <utility>

#include "commands/common/log/log.h"
#include "commands/common/session/hex_rows.h"
#include "commands/common/text/format.h"
#include "reactor/transport/file/output_file.h"

namespace commands {
namespace {

// The rows for this much input are written as one batch, which fits in the CPU cache.
constexpr std::size_t kInputBytesPerBatch = 32 * 1024;

std::string format_local_time() {
  timespec now{};
  std::timespec_get(&now, TIME_UTC);
  std::tm local{};
  return fmt::format("{}.{:06}", format_time("%F %T", *localtime_r(&now.tv_sec, &local)), now.tv_nsec / 1000);
}

std::shared_ptr<reactor::AsyncWriter> open_writer(const std::string& path) {
  if (path == "-") return get_stderr_writer();
  reactor::UniqueFd file = reactor::create_output_file(path);
  const int fd = file.get();
  return std::make_shared<reactor::AsyncWriter>(fd, std::move(file));
}

}  // namespace

DumpFile::DumpFile(Runtime& runtime, std::string path)
    : runtime_(runtime),
      path_(std::move(path)),
      writer_(open_writer(path_)),
      flush_request_(runtime.loop()),
      row_buffer_(get_hex_buffer_bytes(kInputBytesPerBatch)) {}

void DumpFile::write_record(Direction direction, const reactor::SocketAddress& peer, std::uint64_t offset,
                            std::string_view bytes) {
  const bool is_sent = direction == Direction::sent;
  const char marker = is_sent ? '>' : '<';
  writer_->write(fmt::format("{} {} {} {} bytes {} {}\n", marker, format_local_time(), is_sent ? "sent" : "received",
                             bytes.size(), is_sent ? "to" : "from", escape_control_characters(peer.to_string())));
  for (std::size_t index = 0; index < bytes.size(); index += kInputBytesPerBatch) {
    writer_->write(format_hex_rows(row_buffer_, marker, offset + index, bytes.substr(index, kInputBytesPerBatch)));
  }
  if (!check_write_error()) throw reactor::Error("cannot write the hex dump");
  const std::size_t queued_bytes = writer_->get_queued_bytes();
  if (queued_bytes >= kHighWaterMarkBytes && !is_paused_) set_paused(true);
  if (queued_bytes > 0) watch_queue();
}

void DumpFile::watch_queue() {
  if (std::exchange(is_queue_watched_, true)) return;
  call_when_flushed([this] {
    is_queue_watched_ = false;
    if (writer_->get_queued_bytes() < kHighWaterMarkBytes) set_paused(false);
    if (!is_flushed()) return watch_queue();
    for (HexDump* handler : handlers_) handler->continue_close();
  });
}

void DumpFile::call_when_flushed(reactor::Task listener) {
  reactor::Task on_flushed = [this, listener = std::move(listener)]() mutable {
    if (check_write_error()) listener();
  };
  writer_->call_when_flushed(
      [responder = flush_request_.make_responder(), on_flushed = std::move(on_flushed)]() mutable {
        responder.respond(std::move(on_flushed));
      });
}

// If a write has failed, terminates the command and returns false.
bool DumpFile::check_write_error() {
  const int code = writer_->get_error();
  if (code == 0) return true;
  const reactor::Error error = reactor::Error::from_errno(code).with_context("cannot write the hex dump to " + path_);
  runtime_.finish(CommandResult::make_io_error(error.what()));
  return false;
}

void DumpFile::set_paused(bool is_paused) {
  is_paused_ = is_paused;
  // Resuming one channel can pause them all again.
  for (HexDump* handler : handlers_) handler->set_paused(is_paused_);
}

void HexDump::on_added() {
  file_.handlers_.insert(this);
  set_paused(file_.is_paused_);
}

void HexDump::set_paused(bool is_paused) {
  set_reading(!is_paused);
  set_accepting_writes(!is_paused);
}

// Defers a normal close until the dump is flushed, so that a write error can still reset the connection.
void HexDump::on_close(reactor::CloseMode mode, reactor::Duration stall_timeout) {
  close_stall_timeout_.reset();
  if (mode != reactor::CloseMode::flush || (file_.is_flushed() && file_.check_write_error()))
    return close(mode, stall_timeout);
  close_stall_timeout_ = stall_timeout;
  file_.watch_queue();
}

void HexDump::continue_close() {
  if (!close_stall_timeout_) return;
  channel().run_guarded(
      [this] { close(reactor::CloseMode::flush, *std::exchange(close_stall_timeout_, std::nullopt)); });
}

void HexDump::on_read(reactor::Payload payload) {
  file_.write_record(DumpFile::Direction::received, channel().peer_address(),
                     std::exchange(received_bytes_, received_bytes_ + payload.size()), payload.view());
  Handler::on_read(std::move(payload));
}

void HexDump::on_write(reactor::Payload payload) {
  file_.write_record(DumpFile::Direction::sent, channel().peer_address(),
                     std::exchange(sent_bytes_, sent_bytes_ + payload.size()), payload.view());
  write(std::move(payload));
}

}  // namespace commands
