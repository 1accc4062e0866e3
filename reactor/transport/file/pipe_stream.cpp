#include "reactor/transport/file/pipe_stream.h"

#include <fcntl.h>
#include <poll.h>

#include <utility>

#include "reactor/base/error.h"

namespace reactor {
namespace {

constexpr std::size_t kBulkTransferBytes = 64 * 1024;

IoResult splice_pipes(int source_fd, int sink_fd, std::size_t count) {
  return IoResult::from_syscall(splice(source_fd, nullptr, sink_fd, nullptr, count, SPLICE_F_NONBLOCK));
}

}  // namespace

IoResult PipeStream::read(std::span<char> buffer) {
  if (!staging_pipe_) {
    const iovec destination{buffer.data(), buffer.size()};
    const IoResult result = IoResult::from_syscall(preadv2(fd(), &destination, 1, -1, RWF_NOWAIT));
    if (result.count >= kBulkTransferBytes) enlarge_once();
    if (!result.is_unsupported()) return result;
  }
  const IoResult staged = splice_pipes(fd(), get_staging_pipe().writer.get(), buffer.size());
  if (staged.count == 0) return staged;
  return IoResult::from_syscall(::read(get_staging_pipe().reader.get(), buffer.data(), staged.count));
}

IoResult PipeStream::read_into(const Pipe& pipe) {
  enlarge_once();
  return splice_pipes(fd(), pipe.writer.get(), Pipe::kBulkCapacity);
}

IoResult PipeStream::write(std::span<const iovec> buffers) {
  const int buffer_count = static_cast<int>(buffers.size());
  if (buffers.front().iov_len >= kBulkTransferBytes) enlarge_once();
  if (!staging_pipe_) {
    const IoResult result = IoResult::from_syscall(pwritev2(fd(), buffers.data(), buffer_count, -1, RWF_NOWAIT));
    if (!result.is_unsupported()) return result;
  }
  const IoResult staged = IoResult::from_syscall(writev(get_staging_pipe().writer.get(), buffers.data(), buffer_count));
  if (staged.count == 0) return staged;
  const IoResult spliced = splice_pipes(get_staging_pipe().reader.get(), fd(), staged.count);
  // The bytes that were not spliced are still in the caller's queue, so discard the staged copy.
  if (spliced.count < staged.count) {
    Slice leftover = Slice::allocate(staged.count - spliced.count);
    check_syscall(::read(get_staging_pipe().reader.get(), leftover.span().data(), leftover.size()));
  }
  return spliced;
}

IoResult PipeStream::write_from(const Pipe& pipe, std::size_t count) {
  enlarge_once();
  return splice_pipes(pipe.reader.get(), fd(), count);
}

int PipeStream::take_error() {
  pollfd poll_request{.fd = fd(), .events = 0, .revents = 0};
  return kind_ == Kind::sink && poll(&poll_request, 1, 0) > 0 ? EPIPE : 0;
}

const Pipe& PipeStream::get_staging_pipe() {
  if (!staging_pipe_) {
    staging_pipe_ = Pipe::open(O_NONBLOCK);
    if (is_enlarged_) Pipe::try_grow_capacity(staging_pipe_->writer.get());
  }
  return *staging_pipe_;
}

// A larger pipe reduces context switches between this process and the one at the other end.
void PipeStream::enlarge_once() {
  if (!std::exchange(is_enlarged_, true)) Pipe::try_grow_capacity(fd());
}

}  // namespace reactor
