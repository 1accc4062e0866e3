#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "reactor/base/unique_fd.h"

namespace reactor {

// Opens `path` for reading, which blocks while a FIFO has no writer. Throws on failure.
UniqueFd open_input_file(const std::string& path);

// Reads a descriptor of any type from its current offset. The methods block, so they belong on a WorkerPool. They throw
// Error on failure.
class InputFile {
 public:
  // The error code is EISDIR for a directory.
  explicit InputFile(UniqueFd fd);

  // For a regular file, the number of bytes that followed the offset at construction. Never blocks.
  std::optional<std::uint64_t> get_size() const;

  // Returns 0 at EOF, after check_unchanged().
  std::size_t read(std::span<char> buffer);
  // `offset` is relative to the offset at construction. Only for a regular file.
  void seek(std::uint64_t offset);
  // Throws if the size or the modification time of a regular file has changed since construction.
  void check_unchanged() const;

 private:
  UniqueFd fd_;
  struct stat initial_status_{};
  off_t initial_offset_ = 0;
};

}  // namespace reactor
