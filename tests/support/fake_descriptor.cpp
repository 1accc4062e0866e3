#include "tests/support/fake_descriptor.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "tests/support/fake_clock.h"

namespace support {

using reactor::IoResult;

void FakeDescriptor::inject_error(int code) {
  has_failed = true;
  pending_error = code;
}

void FakeDescriptor::acknowledge(std::size_t byte_count) {
  acknowledged_bytes += std::min(byte_count, get_bytes_in_flight());
}

reactor::Events FakeDescriptor::get_ready_events() const {
  const bool is_readable = kind != Kind::sink && (!incoming.empty() || has_input_eof || has_failed);
  const bool is_writable = kind != Kind::source && (get_bytes_in_flight() < capacity || is_half_closed || has_failed);
  const bool has_hangup = has_failed || (has_input_eof && (is_half_closed || kind == Kind::source));
  return static_cast<reactor::Events>((is_readable ? reactor::kReadable : 0) | (is_writable ? reactor::kWritable : 0) |
                                      (has_hangup ? reactor::kHangup : 0));
}

IoResult FakeStream::simulate_read(std::size_t requested_bytes) {
  descriptor_.before_syscall();
  ++descriptor_.read_count;
  if (descriptor_.incoming.empty()) {
    if (descriptor_.has_input_eof) return {};
    return {0, descriptor_.has_failed ? take_error() : EAGAIN};
  }
  const std::size_t count = std::min(requested_bytes, descriptor_.incoming.size());
  return descriptor_.inject_fault ? descriptor_.inject_fault(count) : IoResult{count};
}

IoResult FakeStream::consume_input(IoResult result) {
  descriptor_.incoming.erase(0, result.count);
  descriptor_.bytes_read += result.count;
  return result;
}

IoResult FakeStream::read(std::span<char> buffer) {
  const IoResult result = simulate_read(buffer.size());
  descriptor_.incoming.copy(buffer.data(), result.count);
  return consume_input(result);
}

IoResult FakeStream::read_into(const reactor::Pipe& pipe) {
  if (!descriptor_.can_splice) return IoResult::make_unsupported();
  const IoResult result = simulate_read(reactor::Pipe::kBulkCapacity);
  // Simulates urgent data, at which splice returns 0 as if at EOF.
  if (result.error == EINTR) return {};
  if (result.count == 0) return result;
  return consume_input(IoResult::from_syscall(::write(pipe.writer.get(), descriptor_.incoming.data(), result.count)));
}

IoResult FakeStream::discard() {
  return descriptor_.kind == Kind::connection ? consume_input(simulate_read(SIZE_MAX)) : IoResult::make_unsupported();
}

bool FakeStream::has_input() const {
  descriptor_.before_syscall();
  return (descriptor_.get_ready_events() & (reactor::kReadable | reactor::kHangup)) != 0;
}

IoResult FakeStream::simulate_write(std::size_t requested_bytes) {
  descriptor_.before_syscall();
  ++descriptor_.write_count;
  if (descriptor_.pending_error != 0) return {0, take_error()};
  if (descriptor_.has_failed || descriptor_.is_half_closed) return {0, EPIPE};
  const std::size_t count = std::min(requested_bytes, descriptor_.capacity - descriptor_.get_bytes_in_flight());
  if (count == 0) return {0, EAGAIN};
  return descriptor_.inject_fault ? descriptor_.inject_fault(count) : IoResult{count};
}

IoResult FakeStream::write(std::span<const iovec> buffers) {
  std::size_t requested_bytes = 0;
  for (const iovec& buffer : buffers) requested_bytes += buffer.iov_len;
  const IoResult result = simulate_write(requested_bytes);
  std::size_t remaining_bytes = result.count;
  for (const iovec& buffer : buffers) {
    const std::size_t count = std::min(remaining_bytes, buffer.iov_len);
    descriptor_.written.append(static_cast<const char*>(buffer.iov_base), count);
    remaining_bytes -= count;
  }
  return result;
}

IoResult FakeStream::write_from(const reactor::Pipe& pipe, std::size_t count) {
  if (!descriptor_.can_splice) return IoResult::make_unsupported();
  const IoResult result = simulate_write(count);
  const std::size_t old_size = descriptor_.written.size();
  descriptor_.written.resize(old_size + result.count);
  if (IoResult::from_syscall(::read(pipe.reader.get(), descriptor_.written.data() + old_size, result.count)).count !=
      result.count) {
    throw std::logic_error("the pipe holds fewer bytes than PipedBytes::size()");
  }
  return result;
}

std::optional<std::size_t> FakeStream::get_unacknowledged_bytes() const {
  descriptor_.before_syscall();
  if (descriptor_.hides_acknowledgements) return std::nullopt;
  return descriptor_.reports_in_flight ? descriptor_.get_bytes_in_flight() : 0;
}

int FakeStream::shutdown_output() {
  descriptor_.before_syscall();
  if (descriptor_.kind != Kind::connection) return 0;
  if (descriptor_.has_failed) return descriptor_.pending_error != 0 ? take_error() : ECONNRESET;
  descriptor_.is_half_closed = true;
  descriptor_.eof_time = FakeClock::now();
  return 0;
}

// A socket reports its error once. Other descriptors report it on every call.
int FakeStream::take_error() {
  descriptor_.before_syscall();
  return descriptor_.kind == Kind::connection ? std::exchange(descriptor_.pending_error, 0) : descriptor_.pending_error;
}

int FakeStream::prepare_close() {
  descriptor_.closed_normally = true;
  if (!descriptor_.eof_time) descriptor_.eof_time = FakeClock::now();
  return descriptor_.error_on_close;
}

}  // namespace support
