#pragma once

#include <cassert>
#include <cstddef>
#include <memory>

#include "reactor/base/unique_fd.h"

namespace reactor {

// Owns both ends of a pipe.
struct Pipe {
  // The capacity of a pipe for bulk data: Linux's default limit for an unprivileged user (fs.pipe-max-size).
  static constexpr std::size_t kBulkCapacity = 1U << 20;

  // `flags` are those of pipe2(2). Throws on failure, such as EMFILE.
  static Pipe open(int flags);
  // Raises the capacity of the pipe `fd` to at least kBulkCapacity. Returns false on failure.
  static bool try_grow_capacity(int fd);

  UniqueFd reader;
  UniqueFd writer;
};

// Bytes buffered in a pipe from the thread's pool. The pipe holds references to kernel pages, so splice(2) moves the
// bytes to the next descriptor without copying them.
class PipedBytes {
 public:
  // Returns an empty pipe. The result converts to false if no pipe is available, and the caller must then copy.
  static PipedBytes acquire();

  PipedBytes(PipedBytes&&) noexcept = default;
  PipedBytes& operator=(PipedBytes other) noexcept;
  ~PipedBytes();

  explicit operator bool() const { return pipe_ != nullptr; }
  const Pipe& pipe() const {
    assert(pipe_);
    return *pipe_;
  }
  std::size_t size() const { return size_; }

  // Call these after writing to or reading from pipe().
  void record_write(std::size_t byte_count) {
    assert(pipe_);
    size_ += byte_count;
  }
  void record_read(std::size_t byte_count) {
    assert(byte_count <= size_);
    size_ -= byte_count;
  }

 private:
  explicit PipedBytes(std::shared_ptr<Pipe> pipe) : pipe_(std::move(pipe)) {}

  std::shared_ptr<Pipe> pipe_;
  std::size_t size_ = 0;
};

}  // namespace reactor
