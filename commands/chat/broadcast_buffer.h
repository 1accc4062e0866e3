#pragma once

#include <cstdint>
#include <deque>
#include <string_view>

#include "reactor/buffer/slice.h"

namespace commands::chat {

// An append-only byte stream in reference-counted blocks. Any number of readers share one copy of the data.
class BroadcastBuffer {
 public:
  // A byte offset from the start of the stream.
  using Position = std::uint64_t;
  static constexpr std::size_t kBlockBytes = 64 * 1024;

  void append(std::string_view text);
  // Returns the bytes from `position` to the end of its block. The slice stays valid after discard_before().
  reactor::Slice get_slice(Position position) const;
  // Releases the blocks that end at or before `position`.
  void discard_before(Position position);
  Position end() const { return end_; }

 private:
  std::deque<reactor::Slice> blocks_;
  // The position of blocks_.front(), a multiple of kBlockBytes.
  Position begin_ = 0;
  Position end_ = 0;
};

}  // namespace commands::chat
