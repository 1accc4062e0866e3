#include "reactor/transport/file/threaded_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <thread>

#include "reactor/process/terminal.h"
#include "reactor/transport/file/output_file.h"

namespace reactor {
namespace {

constexpr std::size_t kCopyBufferBytes = 256 * 1024;
constexpr int kBackgroundCheckMilliseconds = 200;

}  // namespace

// The state that the loop shares with the helper thread. The thread exits at EOF, or when either descriptor fails.
struct ThreadedStream::CopyThread {
  // Returns 0 at EOF, or the errno.
  int copy_until_eof(int source_fd, int sink_fd) {
    const auto buffer = std::make_unique_for_overwrite<char[]>(kCopyBufferBytes);
    const bool is_terminal = isatty(source_fd) != 0;
    for (;;) {
      is_copying = false;
      // Reading a terminal from a background job raises SIGTTIN, which would stop the whole process.
      const bool is_in_background = is_terminal && is_background_job(source_fd);
      std::array<pollfd, 2> poll_requests{{{is_in_background ? -1 : source_fd, POLLIN, 0}, {sink_fd, 0, 0}}};
      if (poll(poll_requests.data(), poll_requests.size(), is_in_background ? kBackgroundCheckMilliseconds : -1) <= 0) {
        continue;
      }
      if (poll_requests[0].revents == 0 || (is_terminal && poll_requests[1].revents != 0)) return EPIPE;
      if (is_terminal && is_background_job(source_fd)) continue;
      is_copying = true;
      const IoResult result = IoResult::from_syscall(::read(source_fd, buffer.get(), kCopyBufferBytes));
      if (result.would_block()) continue;
      if (result.count == 0) return result.error;
      if (const int write_error = write_all(sink_fd, {buffer.get(), result.count})) return write_error;
      copied_bytes += result.count;
    }
  }

  UniqueFd blocking_fd;
  EofMode eof_mode = EofMode::close;
  std::atomic<std::uint64_t> copied_bytes = 0;
  std::atomic<int> error = 0;
  std::atomic<bool> is_copying = false;
};

std::unique_ptr<ThreadedStream> ThreadedStream::open(UniqueFd blocking_fd, Kind kind, EofMode eof_mode) {
  const auto copy_thread = std::make_shared<CopyThread>();
  copy_thread->blocking_fd = std::move(blocking_fd);
  copy_thread->eof_mode = eof_mode;
  Pipe pipe = Pipe::open(0);
  const bool is_source = kind == Kind::source;
  // `error` is stored before `pipe_end` closes, which is the event that wakes the loop.
  std::thread([copy_thread, is_source, pipe_end = std::move(is_source ? pipe.writer : pipe.reader)] {
    const int external_fd = copy_thread->blocking_fd.get();
    copy_thread->error = is_source ? copy_thread->copy_until_eof(external_fd, pipe_end.get())
                                   : copy_thread->copy_until_eof(pipe_end.get(), external_fd);
  }).detach();
  return std::make_unique<ThreadedStream>(std::move(is_source ? pipe.reader : pipe.writer), kind, copy_thread);
}

IoResult ThreadedStream::read(std::span<char> buffer) {
  const IoResult result = PipeStream::read(buffer);
  return result.count == 0 && result.error == 0 ? IoResult{0, copy_thread_->error} : result;
}

// Checks the descriptor, the thread and the pipe in data flow order, so that no byte in transit is missed.
bool ThreadedStream::has_input() const {
  const int external_fd = copy_thread_->blocking_fd.get();
  return (!is_background_job(external_fd) && is_readable(external_fd)) || copy_thread_->is_copying ||
         PipeStream::has_input();
}

IoResult ThreadedStream::write(std::span<const iovec> buffers) { return record_write(PipeStream::write(buffers)); }

IoResult ThreadedStream::write_from(const Pipe& pipe, std::size_t count) {
  return record_write(PipeStream::write_from(pipe, count));
}

IoResult ThreadedStream::record_write(IoResult result) {
  written_bytes_ += result.count;
  if (result.error == EPIPE) result.error = copy_thread_->error;
  return result;
}

std::optional<std::size_t> ThreadedStream::get_unacknowledged_bytes() const {
  return kind() == Kind::sink ? written_bytes_ - copy_thread_->copied_bytes : 0;
}

int ThreadedStream::take_error() { return kind() == Kind::sink ? copy_thread_->error.load() : 0; }

int ThreadedStream::prepare_close() {
  if (copy_thread_->eof_mode == EofMode::shutdown) shutdown(copy_thread_->blocking_fd.get(), SHUT_WR);
  return 0;
}

}  // namespace reactor
