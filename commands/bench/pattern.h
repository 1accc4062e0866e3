#pragma once

#include <cstdint>
#include <string_view>

#include "reactor/buffer/slice.h"

namespace commands::bench {

// The payload: an endless pseudo-random byte stream. Its period is prime, so an echo from the wrong offset, or from
// another connection, does not match.
class Pattern {
 public:
  static constexpr std::size_t kPeriodBytes = 262'139;

  explicit Pattern(std::size_t max_slice_bytes);

  // Does not copy. Requires byte_count <= max_slice_bytes.
  reactor::Slice get_slice(std::uint64_t offset, std::size_t byte_count) const;
  // True if the stream holds `bytes`, of any size, at `offset`.
  bool matches(std::uint64_t offset, std::string_view bytes) const;

 private:
  // One period plus max_slice_bytes, so that every slice is contiguous.
  reactor::Slice bytes_;
};

}  // namespace commands::bench
