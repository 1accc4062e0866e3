#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <variant>

#include "reactor/buffer/pipe_pool.h"
#include "reactor/buffer/slice.h"

namespace reactor {

// The access to inbound data that a handler requires, from cheapest to most expensive. A channel reads in the cheapest
// mode that satisfies every handler in its pipeline.
enum class ReadMode : std::uint8_t {
  discard,  // The handler needs only the length, so the kernel discards the bytes.
  splice,   // The handler forwards the bytes unread, so bulk data stays in a kernel pipe.
  copy,     // The handler inspects the bytes, so they are copied into a Slice.
};

// The length of input that the kernel discarded without copying it.
struct DiscardedBytes {
  std::size_t count = 0;

  std::size_t size() const { return count; }
};

// One message, which is never split or merged with another.
struct Datagram {
  Slice bytes;
  // The sender, and so the destination if the datagram is written back. Opaque to everything but its channel.
  Slice reply_address;

  std::size_t size() const { return bytes.size(); }
};

// The data of one read or one write.
class Payload {
 public:
  Payload(Slice bytes) : content_(std::move(bytes)) {}
  Payload(PipedBytes bytes) : content_(std::move(bytes)) {}
  Payload(DiscardedBytes bytes) : content_(bytes) {}
  Payload(Datagram datagram) : content_(std::move(datagram)) {}
  Payload(std::string_view text) : content_(Slice::copy_of(text)) {}

  std::size_t size() const {
    return std::visit([](const auto& content) { return content.size(); }, content_);
  }

  // Returns the data in memory. PipedBytes are first read out of their pipe, which turns the payload into a Slice.
  // Throws std::logic_error for DiscardedBytes.
  Slice& bytes();
  std::string_view view() { return bytes().view(); }

  // Returns null unless the payload holds a T.
  template <class T>
  T* as() {
    return std::get_if<T>(&content_);
  }

 private:
  std::variant<Slice, PipedBytes, DiscardedBytes, Datagram> content_;
};

}  // namespace reactor
