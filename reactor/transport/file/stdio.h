#pragma once

#include <cstdint>
#include <memory>

#include "reactor/channel/stream.h"

namespace reactor {

// The file type of stdin or stdout. `unusable` means closed, or open in the wrong direction.
enum class StdioKind { null_device, unusable, file, pipe, named_pipe, terminal, other };

// Stdin or stdout as a Stream.
struct StdioStream {
  StdioKind kind = StdioKind::unusable;
  // Null for a stdin that is /dev/null or cannot be read.
  std::unique_ptr<Stream> stream;
  // If stdin is a regular file, the number of bytes between its offset and EOF.
  std::uint64_t size = 0;
};

StdioKind get_stdio_kind(int fd);

// Returns a duplicate of stdio descriptor `fd`, and replaces the original with /dev/null, so that closing the duplicate
// is visible to the process at the other end.
UniqueFd take_stdio_fd(int fd);
// Both move the result of take_stdio_fd() into the stream.
StdioStream take_stdin();
StdioStream take_stdout();

}  // namespace reactor
