#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace reactor {

// Predicts the size of a channel's next read, as a power of two. A read that fills the buffer quadruples the size, and
// two consecutive reads of less than half the buffer halve it.
class AdaptiveReadSize {
 public:
  // `max_bytes` does not apply to a fixed size.
  std::size_t get_size(std::size_t max_bytes = SIZE_MAX) const {
    return fixed_size_ != 0 ? fixed_size_ : std::min(std::size_t{1} << exponent_, max_bytes);
  }
  // A `size` of 0 restores the adaptive size.
  void set_fixed_size(std::uint16_t size) { fixed_size_ = size; }
  // True if recent reads look like interactive messages.
  bool is_small() const { return exponent_ <= kMaxSmallExponent; }
  // True if reads are large enough that splicing saves more than its second system call costs.
  bool is_bulk() const { return fixed_size_ == 0 && exponent_ >= kMinBulkExponent; }

  void record_read(std::size_t byte_count) {
    if (byte_count >= get_size()) exponent_ = std::min<std::uint8_t>(exponent_ + 2, kMaxExponent);
    const bool is_short = byte_count < get_size() / 2 && exponent_ > kMinExponent;
    if (std::exchange(was_last_read_short_, is_short) && is_short) {
      --exponent_;
      was_last_read_short_ = false;
    }
  }

 private:
  static constexpr std::uint8_t kMinExponent = 9;        // 512 bytes
  static constexpr std::uint8_t kInitialExponent = 11;   // 2 KiB
  static constexpr std::uint8_t kMaxSmallExponent = 12;  // 4 KiB
  static constexpr std::uint8_t kMinBulkExponent = 17;   // 128 KiB
  static constexpr std::uint8_t kMaxExponent = 18;       // 256 KiB

  std::uint16_t fixed_size_ = 0;
  std::uint8_t exponent_ = kInitialExponent;
  bool was_last_read_short_ = false;
};

}  // namespace reactor
