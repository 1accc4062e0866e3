#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "reactor/transport/file/pipe_stream.h"

namespace reactor {

// Adapts a blocking descriptor whose flags must not be changed: a terminal, an inherited socket or a device. A helper
// thread copies between it and a pipe, and the loop uses only the pipe.
class ThreadedStream final : public PipeStream {
 public:
  // How a sink signals EOF. shutdown() affects every process that shares the socket, and close() only this one.
  enum class EofMode { close, shutdown };

  static std::unique_ptr<ThreadedStream> open(UniqueFd blocking_fd, Kind kind, EofMode eof_mode = EofMode::close);

  struct CopyThread;
  ThreadedStream(UniqueFd pipe_end, Kind kind, std::shared_ptr<CopyThread> copy_thread)
      : PipeStream(std::move(pipe_end), kind), copy_thread_(std::move(copy_thread)) {}

  IoResult read(std::span<char> buffer) override;
  bool has_input() const override;
  IoResult write(std::span<const iovec> buffers) override;
  IoResult write_from(const Pipe& pipe, std::size_t count) override;
  std::optional<std::size_t> get_unacknowledged_bytes() const override;
  int take_error() override;
  int prepare_close() override;

 private:
  IoResult record_write(IoResult result);

  std::shared_ptr<CopyThread> copy_thread_;
  std::uint64_t written_bytes_ = 0;
};

}  // namespace reactor
