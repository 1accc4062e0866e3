#include "reactor/transport/file/output_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <climits>
#include <optional>

#include "reactor/base/error.h"
#include "reactor/channel/stream.h"
#include "reactor/process/signals.h"

namespace reactor {

int write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const IoResult result = IoResult::from_syscall(::write(fd, bytes.data(), bytes.size()));
    if (result.error != 0 && !result.would_block()) return result.error;
    pollfd poll_request{.fd = fd, .events = POLLOUT, .revents = 0};
    if (result.would_block()) poll(&poll_request, 1, -1);
    bytes.remove_prefix(result.count);
  }
  return 0;
}

int write_from_loop(int fd, std::string_view bytes) {
  constexpr int kStallTimeoutMilliseconds = 250;
  const bool can_block = lseek(fd, 0, SEEK_CUR) < 0 && errno == ESPIPE;
  while (can_block && !bytes.empty()) {
    pollfd poll_request{.fd = fd, .events = POLLOUT, .revents = 0};
    std::optional<ScopedSignalUnblock> signal_unblock;
    if (poll(&poll_request, 1, kStallTimeoutMilliseconds) == 0) signal_unblock.emplace();
    // A writable pipe accepts PIPE_BUF bytes without blocking.
    const std::string_view chunk = bytes.substr(0, PIPE_BUF);
    if (const int error = write_all(fd, chunk)) return error;
    bytes.remove_prefix(chunk.size());
  }
  return write_all(fd, bytes);
}

// No event reports that a pipe has become empty, so this polls.
int wait_until_pipe_is_empty(int fd) {
  constexpr int kMaxPollMilliseconds = 32;
  for (int timeout = 0;; timeout = std::clamp(2 * timeout, 1, kMaxPollMilliseconds)) {
    pollfd poll_request{.fd = fd, .events = 0, .revents = 0};
    const bool has_no_reader = poll(&poll_request, 1, timeout) > 0;
    int unread_bytes = 0;
    if (ioctl(fd, FIONREAD, &unread_bytes) < 0) return errno;
    if (unread_bytes == 0) return 0;
    if (has_no_reader) return EPIPE;
  }
}

int check_close(int fd) {
  const int duplicate = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  return duplicate >= 0 && close(duplicate) < 0 ? errno : 0;
}

UniqueFd create_output_file(const std::string& path) {
  // open() blocks while a FIFO has no reader.
  const ScopedSignalUnblock signal_unblock;
  return UniqueFd(
      check_syscall(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), "cannot create " + path));
}

}  // namespace reactor
