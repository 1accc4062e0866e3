#include "reactor/transport/file/stdio.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "reactor/base/error.h"
#include "reactor/process/process_setup.h"
#include "reactor/transport/file/file_stream.h"
#include "reactor/transport/file/threaded_stream.h"

namespace reactor {
namespace {

// Whether stdin and stdout are the same socket. The first call caches the result, because take_stdio_fd() replaces
// them.
bool is_stdio_same_socket() {
  static const bool is_same_socket = [] {
    struct stat input{};
    struct stat output{};
    return fstat(STDOUT_FILENO, &output) == 0 && S_ISSOCK(output.st_mode) && fstat(STDIN_FILENO, &input) == 0 &&
           input.st_dev == output.st_dev && input.st_ino == output.st_ino;
  }();
  return is_same_socket;
}

struct statfs get_file_system_status(int fd) {
  struct statfs file_system{};
  fstatfs(fd, &file_system);
  return file_system;
}

}  // namespace

UniqueFd take_stdio_fd(int fd) {
  is_stdio_same_socket();  // Caches the result before dup2() replaces `fd`.
  UniqueFd duplicate(check_syscall(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));
  const UniqueFd placeholder(check_syscall(open_stdio_placeholder(fd), "cannot open a placeholder for stdio"));
  check_syscall(dup2(placeholder.get(), fd));
  return duplicate;
}

StdioKind get_stdio_kind(int fd) {
  struct stat status{};
  const int opposite_access_mode = fd == STDIN_FILENO ? O_WRONLY : O_RDONLY;
  const int flags = fcntl(fd, F_GETFL);
  if (fstat(fd, &status) < 0 || (flags & O_ACCMODE) == opposite_access_mode || (flags & O_PATH) != 0) {
    return StdioKind::unusable;
  }
  if (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3)) return StdioKind::null_device;
  if (S_ISFIFO(status.st_mode)) {
    return get_file_system_status(fd).f_type == PIPEFS_MAGIC ? StdioKind::pipe : StdioKind::named_pipe;
  }
  if (S_ISREG(status.st_mode)) {
    // A virtual file such as /proc/kmsg appears regular and empty, but a read can block indefinitely.
    const bool is_virtual_file = fd == STDIN_FILENO && status.st_size == 0 && get_file_system_status(fd).f_blocks == 0;
    return is_virtual_file ? StdioKind::other : StdioKind::file;
  }
  return isatty(fd) != 0 ? StdioKind::terminal : StdioKind::other;
}

StdioStream take_stdin() {
  const StdioKind kind = get_stdio_kind(STDIN_FILENO);
  switch (kind) {
    case StdioKind::null_device:
    case StdioKind::unusable: return {kind, nullptr};
    case StdioKind::file: {
      auto file = std::make_unique<FileSource>(take_stdio_fd(STDIN_FILENO));
      const auto size = static_cast<std::uint64_t>(std::max<off_t>(file->get_remaining_bytes(), 0));
      return {kind, std::move(file), size};
    }
    case StdioKind::pipe:
    case StdioKind::named_pipe:
      return {kind, std::make_unique<PipeStream>(take_stdio_fd(STDIN_FILENO), Stream::Kind::source)};
    default: return {kind, ThreadedStream::open(take_stdio_fd(STDIN_FILENO), Stream::Kind::source)};
  }
}

StdioStream take_stdout() {
  const StdioKind kind = get_stdio_kind(STDOUT_FILENO);
  UniqueFd fd = take_stdio_fd(STDOUT_FILENO);
  switch (kind) {
    case StdioKind::null_device: return {kind, std::make_unique<FileSink>(std::move(fd), ReadMode::discard)};
    case StdioKind::unusable: return {kind, std::make_unique<FileSink>(std::move(fd), ReadMode::copy)};
    case StdioKind::file: {
      // splice() does not support O_APPEND.
      const ReadMode read_mode = (fcntl(fd.get(), F_GETFL) & O_APPEND) != 0 ? ReadMode::copy : ReadMode::splice;
      return {kind, std::make_unique<FileSink>(std::move(fd), read_mode)};
    }
    case StdioKind::pipe:
    case StdioKind::named_pipe: return {kind, std::make_unique<PipeStream>(std::move(fd), Stream::Kind::sink)};
    default: break;
  }
  // While stdin keeps the same socket open, closing stdout would not send EOF.
  const auto eof_mode = is_stdio_same_socket() ? ThreadedStream::EofMode::shutdown : ThreadedStream::EofMode::close;
  return {kind, ThreadedStream::open(std::move(fd), Stream::Kind::sink, eof_mode)};
}

}  // namespace reactor
