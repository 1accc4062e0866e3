#pragma once

namespace reactor {

// Call this first in main(). It opens placeholders for closed stdio descriptors, raises RLIMIT_NOFILE, and ignores
// SIGPIPE and SIGXFSZ, so that a write fails with EPIPE or EFBIG instead.
void prepare_process();

// Opens /dev/null in the opposite direction to that of stdio descriptor `fd`, so that a write to a closed stdout fails
// instead of discarding data. Returns the result of open().
int open_stdio_placeholder(int fd);

// Grows the kernel's descriptor table to 65536 entries. In a multithreaded process each doubling blocks the calling
// thread for about 10 ms, so a server calls this before it starts threads.
void grow_fd_table();

// Restores the signal mask, signal dispositions and RLIMIT_NOFILE that prepare_process() changed, so that exec() does
// not pass them on. It is async-signal-safe.
void restore_process();

}  // namespace reactor
