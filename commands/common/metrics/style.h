#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace commands::metrics {

// The values are SGR parameters.
enum class AnsiStyle : std::uint8_t { plain = 0, bold = 1, faint = 2, red = 31, green = 32, yellow = 33, cyan = 36 };

// The size and color support of the output.
struct TableStyle {
  std::string colorize(AnsiStyle style, const std::string& text) const {
    if (!is_color_enabled || style == AnsiStyle::plain) return text;
    return fmt::format("\x1b[{}m{}\x1b[0m", std::to_underlying(style), text);
  }

  // Lines are shorter than this where possible.
  std::size_t column_count = 80;
  bool is_color_enabled = false;
  // Per table. If there are more rows, the busiest loops and the connections with the longest queues are shown.
  std::size_t max_row_count = SIZE_MAX;
};

}  // namespace commands::metrics
