#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

namespace reactor {

// A range of bytes in a pooled, reference-counted buffer. The count is not atomic, so all slices of one buffer must
// stay on one thread.
class Slice {
 public:
  Slice() = default;
  Slice(Slice&& other) noexcept
      : buffer_(std::exchange(other.buffer_, nullptr)),
        offset_(std::exchange(other.offset_, 0)),
        size_(std::exchange(other.size_, 0)) {}
  Slice& operator=(Slice other) noexcept {
    std::swap(buffer_, other.buffer_);
    offset_ = other.offset_;
    size_ = other.size_;
    return *this;
  }
  ~Slice() {
    if (buffer_ && --buffer_->reference_count == 0) recycle(buffer_);
  }

  // Returns `size` uninitialized bytes. Throws std::length_error above 1 GiB.
  static Slice allocate(std::size_t size);
  static Slice copy_of(std::string_view text);

  // Returns a slice of at most `size` bytes from `offset`, which shares the buffer. Nothing is copied.
  Slice share(std::size_t offset = 0, std::size_t size = SIZE_MAX) const;
  // Copies `text` into the buffer's unused capacity. Returns false if it does not fit or the buffer is shared.
  bool try_append(std::string_view text);
  void remove_prefix(std::size_t byte_count);
  void truncate(std::size_t size);

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data(), size_}; }
  std::span<char> span() { return {data(), size_}; }

 private:
  // The start of a buffer's allocation. `capacity` bytes of data follow it.
  struct alignas(16) Header {
    std::uint32_t reference_count;
    std::uint32_t capacity;
  };

  static void recycle(Header* buffer);
  char* data() const { return buffer_ ? reinterpret_cast<char*>(buffer_ + 1) + offset_ : nullptr; }

  Header* buffer_ = nullptr;
  std::uint32_t offset_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace reactor
