#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cerrno>
#include <optional>
#include <span>

#include "reactor/base/clock.h"
#include "reactor/base/non_copyable.h"
#include "reactor/base/socket_address.h"
#include "reactor/buffer/payload.h"

namespace reactor {

// The result of one I/O system call: a byte count, or an errno.
struct IoResult {
  static IoResult from_syscall(ssize_t return_value) {
    return return_value < 0 ? IoResult{0, errno} : IoResult{static_cast<std::size_t>(return_value), 0};
  }
  // The result of a zero-copy call that this descriptor does not support.
  static IoResult make_unsupported() { return {0, EINVAL}; }

  bool would_block() const { return error == EAGAIN || error == EINTR; }
  bool is_unsupported() const { return error == EINVAL || error == ENOSYS || error == EOPNOTSUPP; }

  std::size_t count = 0;
  int error = 0;
};

// The non-blocking system calls behind a StreamChannel, for one type of descriptor. Destroying a stream without
// prepare_close() signals an abnormal close to the peer, if the transport can.
// A method throws Error for a failure that has no errno.
class Stream : NonCopyable {
 public:
  // A connection is bidirectional, a source is read-only and a sink is write-only.
  enum class Kind { connection, source, sink };

  virtual ~Stream() = default;

  virtual int fd() const = 0;
  virtual Kind kind() const = 0;

  // read() returns 0 at EOF. A 0 from read_into() is not EOF: splice stops at urgent data.
  virtual IoResult read(std::span<char> /*buffer*/) { return {0, EBADF}; }
  virtual IoResult read_into(const Pipe& /*pipe*/) { return IoResult::make_unsupported(); }
  virtual IoResult discard() { return IoResult::make_unsupported(); }
  // True if read() would return data or EOF without blocking.
  virtual bool has_input() const { return is_readable(fd()); }

  virtual IoResult write(std::span<const iovec> /*buffers*/) { return {0, EBADF}; }
  virtual IoResult write_from(const Pipe& /*pipe*/, std::size_t /*byte_count*/) { return IoResult::make_unsupported(); }
  // See Channel::get_read_mode_for_writes().
  virtual ReadMode get_read_mode_for_writes() const { return ReadMode::splice; }
  // Returns the number of written bytes that the peer has not acknowledged, or null if the kernel does not report it.
  virtual std::optional<std::size_t> get_unacknowledged_bytes() const { return 0; }
  // For use after the peer's EOF: true while the local half-close is known to be unacknowledged.
  virtual bool is_shutdown_unacknowledged() const { return false; }

  // These return an errno, or 0.
  virtual int shutdown_output() { return 0; }
  virtual int take_error() { return 0; }
  // Makes the destructor close normally instead of resetting.
  virtual int prepare_close() { return 0; }

  virtual SocketAddress peer_address() const { return {}; }
  virtual SocketAddress local_address() const { return {}; }
  virtual std::optional<Duration> get_round_trip_time() const { return std::nullopt; }
};

}  // namespace reactor
