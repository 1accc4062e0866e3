#pragma once

#include <algorithm>
#include <ranges>
#include <string>

#include "tests/simulation/simulation.h"

namespace simulation {

inline constexpr std::size_t kMaxPaddingBytes = 4000;

// Returns about `size` bytes of lines such as "b17 xxxx", where b is `sender` and 17 is the line index.
inline std::string make_numbered_lines(char sender, std::size_t size, Random& random) {
  std::string text;
  for (std::size_t index = 0; text.size() < size; ++index) {
    text.append(sender + std::to_string(index) + " ")
        .append(random.next_log_uniform(std::min(size, kMaxPaddingBytes)), 'x')
        .append("\n");
  }
  return text;
}

// Returns the complete lines in `text` that are from `sender`, each without its first `skipped_field_count` fields
// (such as a nick). Ignores chat notices.
inline std::string select_lines(std::string_view text, char sender, std::size_t skipped_field_count = 0) {
  std::string selected;
  for (const auto range : std::views::split(text.substr(0, text.rfind('\n') + 1), '\n')) {
    std::string_view line(range);
    if (line.starts_with('*')) continue;
    for (std::size_t count = 0; count < skipped_field_count; ++count) line.remove_prefix(line.find(' ') + 1);
    if (line.starts_with(sender)) selected.append(line).append("\n");
  }
  return selected;
}

}  // namespace simulation
