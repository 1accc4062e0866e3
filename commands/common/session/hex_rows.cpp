#include "commands/common/session/hex_rows.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cstring>

namespace commands {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

// Two digits and a space for each byte value, padded to 4 bytes so that a cell is copied with one store.
constexpr auto kHexCells = [] {
  std::array<std::array<char, 4>, 256> cells{};
  for (std::size_t byte = 0; byte < cells.size(); ++byte) {
    cells[byte] = {kHexDigits[byte / 16], kHexDigits[byte % 16], ' ', ' '};
  }
  return cells;
}();

// Returns the end of the row. An offset has 8 digits, or 16 from 4 GiB.
char* write_hex_row(char* out, char marker, std::uint64_t offset, std::string_view bytes) {
  *out++ = marker;
  *out++ = ' ';
  for (int shift = offset >> 32 == 0 ? 24 : 56; shift >= 0; shift -= 8) {
    out = std::copy_n(kHexCells[offset >> shift & 0xff].data(), 2, out);
  }
  std::memset(out, ' ', 3 * kInputBytesPerHexRow + 4);
  char* const ascii = out + 3 * kInputBytesPerHexRow + 5;
  for (std::size_t column = 0; column < bytes.size(); ++column) {
    const auto byte = static_cast<unsigned char>(bytes[column]);
    std::memcpy(out + 2 + 3 * column + column / 8, kHexCells[byte].data(), 4);
    ascii[column] = byte >= ' ' && byte < 0x7f ? bytes[column] : '.';
  }
  ascii[-1] = ascii[bytes.size()] = '|';
  ascii[bytes.size() + 1] = '\n';
  return ascii + bytes.size() + 2;
}

}  // namespace

std::string_view format_hex_rows(std::span<char> buffer, char marker, std::uint64_t offset, std::string_view bytes) {
  assert(buffer.size() >= get_hex_buffer_bytes(bytes.size()));
  char* out = buffer.data();
  for (std::size_t index = 0; index < bytes.size(); index += kInputBytesPerHexRow) {
    out = write_hex_row(out, marker, offset + index, bytes.substr(index, kInputBytesPerHexRow));
  }
  return {buffer.data(), out};
}

}  // namespace commands
