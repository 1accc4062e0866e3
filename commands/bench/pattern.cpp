#include "commands/bench/pattern.h"

#include <cassert>
#include <random>
#include <span>

namespace commands::bench {

Pattern::Pattern(std::size_t max_slice_bytes) : bytes_(reactor::Slice::allocate(kPeriodBytes + max_slice_bytes)) {
  std::minstd_rand random;  // NOLINT(cert-msc*): the pattern must be deterministic.
  const std::span<char> bytes = bytes_.span();
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    bytes[index] = index < kPeriodBytes ? static_cast<char>(random() >> 8) : bytes[index - kPeriodBytes];
  }
}

reactor::Slice Pattern::get_slice(std::uint64_t offset, std::size_t byte_count) const {
  assert(kPeriodBytes + byte_count <= bytes_.size());
  return bytes_.share(offset % kPeriodBytes, byte_count);
}

bool Pattern::matches(std::uint64_t offset, std::string_view bytes) const {
  for (offset %= kPeriodBytes; !bytes.empty(); offset = 0) {
    const std::string_view chunk = bytes.substr(0, kPeriodBytes - offset);
    if (bytes_.view().substr(offset, chunk.size()) != chunk) return false;
    bytes.remove_prefix(chunk.size());
  }
  return true;
}

}  // namespace commands::bench
