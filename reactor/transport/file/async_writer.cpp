#include "reactor/transport/file/async_writer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "reactor/channel/stream.h"
#include "reactor/process/signals.h"
#include "reactor/transport/file/output_file.h"

namespace reactor {
namespace {

// Writes of at most PIPE_BUF bytes are atomic, so lines do not mix with those of other processes.
int write_whole_lines(int fd, std::string_view text) {
  while (!text.empty()) {
    std::string_view chunk = text.substr(0, PIPE_BUF);
    if (const std::size_t newline_index = chunk.rfind('\n'); newline_index != std::string_view::npos) {
      chunk = chunk.substr(0, newline_index + 1);
    }
    if (const int error = write_all(fd, chunk)) return error;
    text.remove_prefix(chunk.size());
  }
  return 0;
}

}  // namespace

AsyncWriter::AsyncWriter(int fd, UniqueFd owner) : fd_(fd), owner_(std::move(owner)) {
  struct stat status{};
  is_regular_file_ = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
  if (const char* terminal_path = is_regular_file_ ? nullptr : ttyname(fd)) {
    nonblocking_terminal_ = UniqueFd(open(terminal_path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  }
}

void AsyncWriter::write(std::string_view text) {
  const std::lock_guard lock(mutex_);
  write_or_enqueue(text);
}

bool AsyncWriter::try_write(std::string_view text, std::size_t max_queued_bytes) {
  const std::lock_guard lock(mutex_);
  if (droppable_bytes_ >= max_queued_bytes) return false;
  droppable_bytes_ += write_or_enqueue(text);
  return true;
}

// Returns the number of bytes that were queued.
std::size_t AsyncWriter::write_or_enqueue(std::string_view text) {
  if (queued_bytes_ == 0) text.remove_prefix(write_without_blocking(text));
  if (text.empty()) return 0;
  try {
    if (!has_thread_) start_helper_thread([self = shared_from_this()] { self->write_queue(); });
  } catch (const Error&) {
    write_while_ready(text);
    return 0;
  }
  has_thread_ = true;
  queue_ += text;
  queued_bytes_ += text.size();
  return text.size();
}

// The fallback if no thread can be started. Nothing would drain a queue, so bytes that would block are dropped.
void AsyncWriter::write_while_ready(std::string_view text) {
  pollfd poll_request{.fd = fd_, .events = POLLOUT, .revents = 0};
  while (!text.empty() && poll(&poll_request, 1, 0) > 0 && write_all(fd_, text.substr(0, PIPE_BUF)) == 0) {
    text.remove_prefix(std::min<std::size_t>(text.size(), PIPE_BUF));
  }
  if (!text.empty() && error_ == 0) error_ = EAGAIN;
}

// Returns the number of bytes that need not be queued.
std::size_t AsyncWriter::write_without_blocking(std::string_view text) {
  if (is_regular_file_) {
    if (const int error = write_all(fd_, text); error_ == 0) error_ = error;
    return text.size();
  }
  if (nonblocking_terminal_) {
    return IoResult::from_syscall(::write(nonblocking_terminal_.get(), text.data(), text.size())).count;
  }
  const iovec buffer{const_cast<char*>(text.data()), text.size()};
  return IoResult::from_syscall(pwritev2(fd_, &buffer, 1, -1, RWF_NOWAIT)).count;
}

void AsyncWriter::write_queue() {
  std::unique_lock lock(mutex_);
  while (!queue_.empty() || !drain_listeners_.empty()) {
    const std::string batch = std::exchange(queue_, {});
    const std::size_t batch_droppable_bytes = droppable_bytes_;
    std::vector<Task> listeners;
    if (batch.empty()) listeners.swap(drain_listeners_);
    lock.unlock();
    const int error = write_whole_lines(fd_, batch);
    for (Task& listener : listeners) listener();
    lock.lock();
    queued_bytes_ -= batch.size();
    droppable_bytes_ -= batch_droppable_bytes;
    if (error_ == 0) error_ = error;
  }
  has_thread_ = false;
  drained_condition_.notify_all();
}

std::size_t AsyncWriter::get_queued_bytes() const {
  const std::lock_guard lock(mutex_);
  return queued_bytes_;
}

int AsyncWriter::get_error() const {
  const std::lock_guard lock(mutex_);
  return error_;
}

void AsyncWriter::call_when_flushed(Task listener) {
  std::unique_lock lock(mutex_);
  if (queued_bytes_ > 0) return drain_listeners_.push_back(std::move(listener));
  lock.unlock();
  listener();
}

bool AsyncWriter::wait_until_flushed(Duration timeout) {
  std::unique_lock lock(mutex_);
  return drained_condition_.wait_for(lock, timeout, [this] { return !has_thread_; });
}

}  // namespace reactor
