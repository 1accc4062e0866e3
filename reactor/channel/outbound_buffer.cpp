#include "reactor/channel/outbound_buffer.h"

#include <algorithm>
#include <array>
#include <cassert>

namespace reactor {
namespace {

constexpr std::size_t kMaxIovecCount = 1024;  // IOV_MAX
constexpr std::size_t kMaxFreeNodeCount = 16384;

// Unused list nodes, shared by the thread's buffers, so that a steady stream of writes allocates nothing.
thread_local std::list<Payload> free_nodes;

}  // namespace

void OutboundBuffer::push(Payload payload) {
  assert(payload.size() > 0);
  if (auto* datagram = payload.as<Datagram>()) payload = std::move(datagram->bytes);
  byte_count_ += payload.size();
  // Small writes are coalesced, so that they do not each hold a pooled buffer.
  Slice* last_slice = empty() ? nullptr : payloads_.back().as<Slice>();
  if (last_slice && payload.as<Slice>() && last_slice->try_append(payload.view())) return;
  if (free_nodes.empty()) return payloads_.push_back(std::move(payload));
  free_nodes.front() = std::move(payload);
  payloads_.splice(payloads_.end(), free_nodes, free_nodes.begin());
}

IoResult OutboundBuffer::write_to(Stream& stream) {
  IoResult total;
  while (!empty() && total.error == 0) {
    auto* piped = payloads_.front().as<PipedBytes>();
    const IoResult result = piped ? write_piped(stream, *piped) : write_slices(stream);
    assert(result.count <= byte_count_);
    byte_count_ -= result.count;
    total = {total.count + result.count, result.error};
  }
  return total;
}

IoResult OutboundBuffer::write_slices(Stream& stream) {
  std::array<iovec, kMaxIovecCount> iovecs;
  std::size_t iovec_count = 0;
  std::size_t requested_bytes = 0;
  for (Payload& payload : payloads_) {
    if (iovec_count == iovecs.size() || payload.as<PipedBytes>()) break;
    const std::span<char> data = payload.bytes().span();
    iovecs[iovec_count++] = {data.data(), data.size()};
    requested_bytes += data.size();
  }
  IoResult result = stream.write({iovecs.data(), iovec_count});
  assert(result.count <= requested_bytes);
  for (std::size_t remaining_bytes = result.count; remaining_bytes > 0;) {
    Slice& front = payloads_.front().bytes();
    const std::size_t consumed_bytes = std::min(remaining_bytes, front.size());
    front.remove_prefix(consumed_bytes);
    remaining_bytes -= consumed_bytes;
    if (front.empty()) pop_front();
  }
  // A short write means that the stream is full. Reporting EAGAIN here saves the system call that would return it.
  if (result.error == 0 && result.count < requested_bytes) result.error = EAGAIN;
  return result;
}

IoResult OutboundBuffer::write_piped(Stream& stream, PipedBytes& piped) {
  IoResult result = stream.write_from(piped.pipe(), piped.size());
  if (result.is_unsupported()) {
    // Converts the payload to a Slice, which the next iteration of write_to() writes.
    payloads_.front().bytes();
    return {};
  }
  piped.record_read(result.count);
  if (piped.size() == 0) {
    pop_front();
  } else if (result.error == 0) {
    result.error = EAGAIN;
  }
  return result;
}

void OutboundBuffer::pop_front() {
  assert(!empty());
  if (free_nodes.size() == kMaxFreeNodeCount) return payloads_.pop_front();
  payloads_.front() = DiscardedBytes{};  // Releases the buffer or pipe.
  free_nodes.splice(free_nodes.begin(), payloads_, payloads_.begin());
}

void OutboundBuffer::clear() {
  payloads_.clear();
  byte_count_ = 0;
}

}  // namespace reactor
