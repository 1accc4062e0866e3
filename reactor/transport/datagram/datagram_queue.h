#pragma once

#include <cassert>
#include <span>
#include <vector>

#include "reactor/buffer/payload.h"

namespace reactor {

// A FIFO of unsent datagrams. They are contiguous, so a batch for sendmmsg() is a span.
class DatagramQueue {
 public:
  void push(Datagram datagram) {
    byte_count_ += datagram.size();
    storage_.push_back(std::move(datagram));
  }

  // Removes the first `datagram_count` datagrams, and returns their total size in bytes.
  std::size_t pop(std::size_t datagram_count) {
    assert(datagram_count <= size());
    const std::size_t previous_byte_count = byte_count_;
    for (const Datagram& datagram : datagrams().first(datagram_count)) byte_count_ -= datagram.size();
    head_index_ += datagram_count;
    // Compacts only when half the storage is unused. Erasing on every call would take quadratic time with a slow peer.
    if (head_index_ >= size()) {
      storage_.erase(storage_.begin(), storage_.begin() + static_cast<std::ptrdiff_t>(head_index_));
      head_index_ = 0;
    }
    return previous_byte_count - byte_count_;
  }

  std::span<Datagram> datagrams() { return std::span(storage_).subspan(head_index_); }
  std::size_t size() const { return storage_.size() - head_index_; }
  bool empty() const { return size() == 0; }
  std::size_t size_bytes() const { return byte_count_; }

 private:
  std::vector<Datagram> storage_;
  std::size_t head_index_ = 0;
  std::size_t byte_count_ = 0;
};

}  // namespace reactor
