#pragma once

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "reactor/base/error.h"
#include "reactor/base/unique_fd.h"

namespace reactor {

// Returns at most the first `max_bytes` of a file. Blocks if it is a pipe that has fewer bytes and an open write end.
inline Result<std::string> read_file_prefix(const std::string& path, std::size_t max_bytes) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) return std::unexpected(Error::from_errno());
  std::string contents;
  std::array<char, 4096> buffer;
  while (contents.size() < max_bytes) {
    const ssize_t byte_count = read(file.get(), buffer.data(), std::min(buffer.size(), max_bytes - contents.size()));
    if (byte_count < 0) return std::unexpected(Error::from_errno());
    if (byte_count == 0) break;
    contents.append(buffer.data(), static_cast<std::size_t>(byte_count));
  }
  return contents;
}

// Returns the contents of a small file, such as one in /proc, or an empty string if it cannot be read.
inline std::string read_file(const std::string& path) { return read_file_prefix(path, SIZE_MAX).value_or(""); }

}  // namespace reactor
