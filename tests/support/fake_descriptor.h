#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "reactor/channel/stream.h"
#include "reactor/loop/selector.h"

namespace support {

// The kernel state of one descriptor. A connection behaves like a TCP socket on Linux, and a source or sink like a
// pipe. A test acts as the peer by changing these fields.
struct FakeDescriptor {
  using Kind = reactor::Stream::Kind;

  // Fails the descriptor with errno `code`, like a reset. Input that has already arrived can still be read.
  void inject_error(int code);
  // The peer acknowledges up to `byte_count` of the bytes in flight.
  void acknowledge(std::size_t byte_count = SIZE_MAX);
  std::size_t get_bytes_in_flight() const { return written.size() - acknowledged_bytes; }
  reactor::Events get_ready_events() const;

  Kind kind = Kind::connection;
  // The maximum number of bytes in flight.
  std::size_t capacity = SIZE_MAX;
  // False for a pipe or a file, where a successful write completes the delivery.
  bool reports_in_flight = true;
  // Simulates a kernel on which SIOCOUTQ fails.
  bool hides_acknowledgements = false;
  bool can_splice = false;
  // The errno that prepare_close() returns.
  int error_on_close = 0;
  // Receives the byte count that a read or write could transfer, and returns its actual result: a count or an errno.
  std::function<reactor::IoResult(std::size_t)> inject_fault;
  // Runs before each system call, because a peer can act in the middle of a turn.
  std::function<void()> before_syscall = [] {};

  std::string incoming;
  bool has_input_eof = false;
  std::string written;
  std::size_t acknowledged_bytes = 0;
  bool has_failed = false;
  int pending_error = 0;

  // The effects of the system calls so far.
  int fd = -1;
  std::size_t bytes_read = 0;
  std::size_t read_count = 0;
  std::size_t write_count = 0;
  bool is_half_closed = false;
  // The time of the half-close, or else of the normal close.
  std::optional<reactor::Instant> eof_time;
  bool closed_normally = false;
  bool is_closed = false;
};

// A Stream whose system calls operate on a FakeDescriptor.
class FakeStream final : public reactor::Stream {
 public:
  explicit FakeStream(FakeDescriptor& descriptor) : descriptor_(descriptor) {}
  ~FakeStream() override { descriptor_.is_closed = true; }

  int fd() const override { return descriptor_.fd; }
  Kind kind() const override { return descriptor_.kind; }

  reactor::IoResult read(std::span<char> buffer) override;
  reactor::IoResult read_into(const reactor::Pipe& pipe) override;
  reactor::IoResult discard() override;
  bool has_input() const override;

  reactor::IoResult write(std::span<const iovec> buffers) override;
  reactor::IoResult write_from(const reactor::Pipe& pipe, std::size_t count) override;
  std::optional<std::size_t> get_unacknowledged_bytes() const override;
  bool is_shutdown_unacknowledged() const override { return descriptor_.get_bytes_in_flight() > 0; }

  int shutdown_output() override;
  int take_error() override;
  int prepare_close() override;

 private:
  // These two compute the result of a call without transferring data.
  reactor::IoResult simulate_read(std::size_t requested_bytes);
  reactor::IoResult simulate_write(std::size_t requested_bytes);
  reactor::IoResult consume_input(reactor::IoResult result);

  FakeDescriptor& descriptor_;
};

}  // namespace support
