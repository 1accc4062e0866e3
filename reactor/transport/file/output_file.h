#pragma once

#include <string>
#include <string_view>

#include "reactor/base/unique_fd.h"

namespace reactor {

// Blocks until all `bytes` are written. Returns 0 or the errno.
int write_all(int fd, std::string_view bytes);
// write_all() for a loop's thread. If the reader stalls for 250 ms, termination signals are unblocked, so that they can
// end the process.
int write_from_loop(int fd, std::string_view bytes);

// Blocks until everything that was written to the pipe `fd` has been read. Returns 0, or EPIPE if the last reader has
// closed the pipe before that.
int wait_until_pipe_is_empty(int fd);
// Returns 0, or the errno that closing `fd` would report. NFS reports ENOSPC only then.
int check_close(int fd);

// Creates or truncates a file for writing. Throws on failure.
UniqueFd create_output_file(const std::string& path);

}  // namespace reactor
