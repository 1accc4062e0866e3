#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "reactor/buffer/slice.h"

namespace commands::transfer {

// Holds ranges of a stream in the order of their offsets, with gaps between them and each byte at most once. A Slice
// that does not share its buffer when it is inserted does not share it when it is taken whole.
class RangeBuffer {
 public:
  struct Range {
    std::uint64_t offset;
    reactor::Slice data;
  };

  // Drops the bytes that are already held, or are before the offset of discard_before().
  void insert(std::uint64_t offset, reactor::Slice data);
  // Removes at most `max_bytes` from the start of the first range. The buffer must not be empty.
  Range take_front(std::size_t max_bytes = SIZE_MAX);
  void discard_before(std::uint64_t offset);

  bool empty() const { return ranges_.empty(); }
  std::uint64_t get_front_offset() const { return ranges_.begin()->first; }
  std::size_t byte_count() const { return byte_count_; }
  std::size_t range_count() const { return ranges_.size(); }

 private:
  // A smaller piece joins the range that it follows, so that a stream of tiny writes costs no memory per write.
  static constexpr std::size_t kMaxJoinedPieceBytes = 8 * 1024;
  static constexpr std::size_t kMaxJoinedRangeBytes = 64 * 1024;

  void insert_into_gap(std::uint64_t offset, reactor::Slice data);

  std::map<std::uint64_t, reactor::Slice> ranges_;
  std::uint64_t min_offset_ = 0;
  std::size_t byte_count_ = 0;
};

}  // namespace commands::transfer
