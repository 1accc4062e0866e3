#pragma once

#include <cstddef>
#include <list>

#include "reactor/channel/stream.h"

namespace reactor {

// A channel's queued output, which the kernel has not accepted yet. It owns no memory while empty.
class OutboundBuffer {
 public:
  // `payload` must not be empty.
  void push(Payload payload);
  // Writes until the buffer is empty, `stream` is full (EAGAIN) or a write fails. Returns the total and the errno.
  IoResult write_to(Stream& stream);
  void clear();

  bool empty() const { return payloads_.empty(); }
  std::size_t byte_count() const { return byte_count_; }
  bool ends_with_pipe() { return !empty() && payloads_.back().as<PipedBytes>(); }

 private:
  IoResult write_slices(Stream& stream);
  IoResult write_piped(Stream& stream, PipedBytes& piped);
  void pop_front();

  std::list<Payload> payloads_;
  std::size_t byte_count_ = 0;
};

}  // namespace reactor
