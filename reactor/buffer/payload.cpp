#include "reactor/buffer/payload.h"

#include <unistd.h>

#include <stdexcept>

#include "reactor/base/error.h"

namespace reactor {

Slice& Payload::bytes() {
  if (auto* datagram = as<Datagram>()) return datagram->bytes;
  if (as<DiscardedBytes>()) throw std::logic_error("Payload::bytes() called on input read with ReadMode::discard");
  if (auto* piped = as<PipedBytes>()) {
    Slice slice = Slice::allocate(piped->size());
    while (piped->size() > 0) {
      const std::span<char> unfilled = slice.span().last(piped->size());
      const ssize_t byte_count = check_syscall(::read(piped->pipe().reader.get(), unfilled.data(), unfilled.size()));
      piped->record_read(static_cast<std::size_t>(byte_count));
    }
    content_ = std::move(slice);
  }
  return std::get<Slice>(content_);
}

}  // namespace reactor
