#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace commands {

inline constexpr std::size_t kInputBytesPerHexRow = 16;

// Returns the size of the buffer that format_hex_rows() needs for `input_bytes` of data.
constexpr std::size_t get_hex_buffer_bytes(std::size_t input_bytes) {
  constexpr std::size_t kMaxRowBytes = 96;
  return (input_bytes + kInputBytesPerHexRow - 1) / kInputBytesPerHexRow * kMaxRowBytes;
}

// Formats `bytes` into `buffer` with the columns of hexdump -C, and returns the text. Each row starts with `marker` and
// its stream offset, as in "> 00000010  68 69 0a    |hi.|". `offset` is that of the first byte.
std::string_view format_hex_rows(std::span<char> buffer, char marker, std::uint64_t offset, std::string_view bytes);

}  // namespace commands
