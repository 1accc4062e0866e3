#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "commands/common/runtime/runtime.h"
#include "reactor/channel/channel.h"
#include "reactor/loop/cross_loop_request.h"
#include "reactor/transport/file/async_writer.h"

namespace commands {

class HexDump;

// The output file of --hex-dump. While its queue is above the high water mark, every dumped channel is paused, so the
// dump loses no data and the loop does not block.
class DumpFile : reactor::NonCopyable {
 public:
  enum class Direction { sent, received };
  static constexpr std::size_t kHighWaterMarkBytes = 256 * 1024;

  // A `path` of "-" is stderr. Throws if the file cannot be created. A write error terminates the command with
  // ExitStatus::io_error.
  DumpFile(Runtime& runtime, std::string path);

  bool is_flushed() const { return writer_->get_queued_bytes() == 0; }
  // Calls `listener` on the loop once the queue is empty, unless a write has failed.
  void call_when_flushed(reactor::Task listener);

  // Writes a header line with the time and `peer`, then `bytes` as hex rows that start at `offset`.
  void write_record(Direction direction, const reactor::SocketAddress& peer, std::uint64_t offset,
                    std::string_view bytes);

 private:
  friend class HexDump;

  void set_paused(bool is_paused);
  void watch_queue();
  bool check_write_error();

  Runtime& runtime_;
  std::string path_;
  std::shared_ptr<reactor::AsyncWriter> writer_;
  // The writer's thread reports an empty queue through this request, and may outlive the loop.
  reactor::CrossLoopRequest flush_request_;
  std::set<HexDump*> handlers_;
  bool is_paused_ = false;
  bool is_queue_watched_ = false;
  std::vector<char> row_buffer_;
};

// Writes a channel's inbound and outbound data to a DumpFile.
class HexDump final : public reactor::Handler {
 public:
  explicit HexDump(DumpFile& file) : file_(file) {}

  void set_paused(bool is_paused);
  void continue_close();

 private:
  void on_added() override;
  void on_inactive(const reactor::Error* /*error*/) override { file_.handlers_.erase(this); }
  bool inspects_writes() const override { return true; }
  void on_read(reactor::Payload payload) override;
  void on_write(reactor::Payload payload) override;
  void on_close(reactor::CloseMode mode, reactor::Duration stall_timeout) override;

  DumpFile& file_;
  std::uint64_t received_bytes_ = 0;
  std::uint64_t sent_bytes_ = 0;
  // Set while a normal close is deferred until the dump is flushed.
  std::optional<reactor::Duration> close_stall_timeout_;
};

}  // namespace commands
