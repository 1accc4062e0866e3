#pragma once

#include <span>

#include "reactor/channel/stream.h"

namespace reactor {

// Reads a regular file from its current offset. A read throws if the file has shrunk.
class FileSource final : public Stream {
 public:
  // sendfile() queues references to the page cache, so a reader on the same host would see later changes to the file.
  // The tail of the file is copied instead. When the tail is acknowledged, no socket buffer references the file's
  // pages.
  static constexpr off_t kCopiedTailBytes = 48 << 20;

  explicit FileSource(UniqueFd file) : file_(std::move(file)) { update_size(); }

  int fd() const override { return file_.get(); }
  Kind kind() const override { return Kind::source; }
  IoResult read(std::span<char> buffer) override;
  IoResult read_into(const Pipe& pipe) override;

  // Returns the number of bytes between the file offset and EOF.
  off_t get_remaining_bytes() const;

 private:
  void update_size();

  UniqueFd file_;
  off_t size_ = 0;
};

// Writes to a regular file or /dev/null. Other processes may share the file offset.
class FileSink final : public Stream {
 public:
  FileSink(UniqueFd file, ReadMode read_mode) : file_(std::move(file)), read_mode_(read_mode) {}

  int fd() const override { return file_.get(); }
  Kind kind() const override { return Kind::sink; }
  IoResult write(std::span<const iovec> buffers) override;
  IoResult write_from(const Pipe& pipe, std::size_t count) override;
  ReadMode get_read_mode_for_writes() const override { return read_mode_; }
  int prepare_close() override;

 private:
  IoResult copy_from(const Pipe& pipe, std::size_t count, off_t offset);

  UniqueFd file_;
  ReadMode read_mode_;
};

}  // namespace reactor
