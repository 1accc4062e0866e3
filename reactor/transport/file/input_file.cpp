#include "reactor/transport/file/input_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <utility>

#include "reactor/base/error.h"
#include "reactor/channel/stream.h"
#include "reactor/process/signals.h"

namespace reactor {

UniqueFd open_input_file(const std::string& path) {
  const ScopedSignalUnblock signal_unblock;
  return UniqueFd(check_syscall(open(path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC)));
}

InputFile::InputFile(UniqueFd fd) : fd_(std::move(fd)) {
  check_syscall(fstat(fd_.get(), &initial_status_));
  if (S_ISDIR(initial_status_.st_mode)) throw Error::from_errno(EISDIR);
  if (S_ISFIFO(initial_status_.st_mode)) Pipe::try_grow_capacity(fd_.get());
  initial_offset_ = lseek(fd_.get(), 0, SEEK_CUR);
}

std::optional<std::uint64_t> InputFile::get_size() const {
  if (!S_ISREG(initial_status_.st_mode) || initial_offset_ < 0) return std::nullopt;
  return static_cast<std::uint64_t>(std::max<off_t>(initial_status_.st_size - initial_offset_, 0));
}

std::size_t InputFile::read(std::span<char> buffer) {
  for (;;) {
    const IoResult result = IoResult::from_syscall(::read(fd_.get(), buffer.data(), buffer.size()));
    if (result.count > 0) return result.count;
    if (result.error == 0) break;
    if (!result.would_block()) throw Error::from_errno(result.error);
    // An inherited descriptor may have O_NONBLOCK.
    pollfd poll_request{.fd = fd_.get(), .events = POLLIN, .revents = 0};
    poll(&poll_request, 1, -1);
  }
  check_unchanged();
  return 0;
}

void InputFile::seek(std::uint64_t offset) {
  check_syscall(lseek(fd_.get(), initial_offset_ + static_cast<off_t>(offset), SEEK_SET));
}

void InputFile::check_unchanged() const {
  if (!S_ISREG(initial_status_.st_mode)) return;
  struct stat status{};
  check_syscall(fstat(fd_.get(), &status));
  if (status.st_size != initial_status_.st_size) {
    throw Error(fmt::format("its size changed from {} to {} bytes", initial_status_.st_size, status.st_size));
  }
  const timespec& initial_time = initial_status_.st_mtim;
  if (status.st_mtim.tv_sec != initial_time.tv_sec || status.st_mtim.tv_nsec != initial_time.tv_nsec) {
    throw Error("its modification time changed");
  }
}

}  // namespace reactor
