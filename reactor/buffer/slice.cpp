#include "reactor/buffer/slice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <memory>
#include <stdexcept>
#include <vector>

namespace reactor {
namespace {

constexpr std::size_t kMinBufferBytes = 64;
constexpr std::size_t kMaxBufferBytes = 1U << 30;
constexpr std::size_t kMaxPooledBytes = 6U << 20;

// A thread's free buffers, with one free list for each power-of-two capacity.
class BufferPool {
 public:
  using Memory = std::unique_ptr<char[]>;

  // Returns null if no buffer of this capacity is free.
  Memory acquire(std::size_t capacity) {
    std::vector<Memory>& free_list = get_free_list(capacity);
    if (free_list.empty()) return nullptr;
    Memory memory = std::move(free_list.back());
    free_list.pop_back();
    pooled_bytes_ -= capacity;
    return memory;
  }

  // Frees `memory` if the pool cannot hold it.
  void release(Memory memory, std::size_t capacity) {
    if (capacity > kMaxPooledBytes) return;
    evict_other_sizes(capacity);
    if (!has_space_for(capacity)) return;
    get_free_list(capacity).push_back(std::move(memory));
    pooled_bytes_ += capacity;
  }

 private:
  std::vector<Memory>& get_free_list(std::size_t capacity) {
    assert(std::has_single_bit(capacity) && capacity <= kMaxBufferBytes);
    return free_lists_[static_cast<std::size_t>(std::countr_zero(capacity))];
  }

  bool has_space_for(std::size_t capacity) const { return pooled_bytes_ + capacity <= kMaxPooledBytes; }

  // Without eviction, the buffers of an earlier workload would occupy the pool permanently. The largest go first.
  void evict_other_sizes(std::size_t capacity) {
    for (std::size_t size = kMaxBufferBytes; size >= kMinBufferBytes && !has_space_for(capacity); size /= 2) {
      if (size == capacity) continue;
      std::vector<Memory>& free_list = get_free_list(size);
      while (!free_list.empty() && !has_space_for(capacity)) {
        free_list.pop_back();
        pooled_bytes_ -= size;
      }
    }
  }

  std::array<std::vector<Memory>, std::bit_width(kMaxBufferBytes)> free_lists_;
  std::size_t pooled_bytes_ = 0;
};

thread_local BufferPool buffer_pool;

}  // namespace

Slice Slice::allocate(std::size_t size) {
  if (size > kMaxBufferBytes) {
    throw std::length_error(fmt::format("buffer size is {} bytes; expected at most {}", size, kMaxBufferBytes));
  }
  const std::size_t capacity = std::bit_ceil(std::max(size, kMinBufferBytes));
  BufferPool::Memory memory = buffer_pool.acquire(capacity);
  if (!memory) memory = std::make_unique_for_overwrite<char[]>(sizeof(Header) + capacity);
  Slice slice;
  slice.buffer_ = new (memory.release()) Header{1, static_cast<std::uint32_t>(capacity)};
  slice.size_ = static_cast<std::uint32_t>(size);
  return slice;
}

void Slice::recycle(Header* buffer) {
  assert(buffer->reference_count == 0);
  const std::size_t capacity = buffer->capacity;
  buffer_pool.release(BufferPool::Memory(reinterpret_cast<char*>(buffer)), capacity);
}

Slice Slice::copy_of(std::string_view text) {
  Slice slice = allocate(text.size());
  text.copy(slice.data(), text.size());
  return slice;
}

Slice Slice::share(std::size_t offset, std::size_t size) const {
  Slice slice;
  slice.buffer_ = buffer_;
  slice.offset_ = offset_;
  slice.size_ = size_;
  if (buffer_) ++buffer_->reference_count;
  slice.remove_prefix(offset);
  slice.truncate(size);
  return slice;
}

bool Slice::try_append(std::string_view text) {
  if (!buffer_ || buffer_->reference_count > 1 || text.size() > buffer_->capacity - offset_ - size_) return false;
  text.copy(data() + size_, text.size());
  size_ += static_cast<std::uint32_t>(text.size());
  return true;
}

void Slice::remove_prefix(std::size_t byte_count) {
  assert(byte_count <= size_);
  offset_ += static_cast<std::uint32_t>(byte_count);
  size_ -= static_cast<std::uint32_t>(byte_count);
}

void Slice::truncate(std::size_t size) { size_ = static_cast<std::uint32_t>(std::min<std::size_t>(size_, size)); }

}  // namespace reactor
