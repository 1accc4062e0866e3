#include "commands/common/terminal/cursor_line.h"

#include <utf8proc.h>

#include <algorithm>

#include "commands/common/text/utf8.h"

namespace commands {
namespace {

// Readline's RL_PROMPT_START_IGNORE and RL_PROMPT_END_IGNORE.
constexpr char kInvisibleStart = '\001';
constexpr char kInvisibleEnd = '\002';
constexpr std::size_t kMaxEscapeSequenceBytes = 256;
// Color sequences and combining marks have zero width, so the column count alone does not bound a row's size.
constexpr std::size_t kMaxRowBytes = 16384;
constexpr int kTabColumnCount = 8;

// Returns the index of the final byte of the escape sequence that starts `text`, or npos if it is incomplete
// (ECMA-48, sections 5.4 and 5.6).
std::size_t find_escape_sequence_end(std::string_view text) {
  if (text.size() < 2) return std::string_view::npos;
  if (text[1] == ']') {
    const std::size_t terminator = text.find("\033\\");
    return std::min(text.find('\a'), terminator == std::string_view::npos ? terminator : terminator + 1);
  }
  const bool has_parameters = text[1] == '[';
  for (std::size_t index = has_parameters ? 2 : 1; index < text.size(); ++index) {
    if (text[index] >= (has_parameters ? '@' : '0')) return index;
  }
  return std::string_view::npos;
}

}  // namespace

void CursorLine::append_output(std::string_view data, int column_count) {
  if (const std::size_t end = data.rfind('\n'); end != std::string_view::npos) {
    clear();
    data.remove_prefix(end + 1);
  }
  incomplete_bytes_ += data;
  std::string_view remaining = incomplete_bytes_;
  while (!remaining.empty()) {
    const std::size_t consumed_bytes =
        remaining.front() == '\033' ? consume_escape_sequence(remaining) : consume_character(remaining, column_count);
    if (consumed_bytes == 0) break;
    remaining.remove_prefix(consumed_bytes);
    if (prompt_.size() > kMaxRowBytes) start_row();
  }
  incomplete_bytes_.erase(0, incomplete_bytes_.size() - remaining.size());
}

std::size_t CursorLine::consume_escape_sequence(std::string_view remaining) {
  const std::size_t end = find_escape_sequence_end(remaining.substr(0, kMaxEscapeSequenceBytes));
  if (end == std::string_view::npos) return remaining.size() < kMaxEscapeSequenceBytes ? 0 : 1;
  // Only SGR (color) sequences are safe to repeat in a redraw.
  if (remaining[1] == '[' && remaining[end] == 'm') {
    prompt_ += kInvisibleStart + std::string(remaining.substr(0, end + 1)) + kInvisibleEnd;
  }
  return end + 1;
}

std::size_t CursorLine::consume_character(std::string_view remaining, int column_count) {
  utf8proc_int32_t code_point = 0;
  const auto size =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(remaining.data()), std::ssize(remaining), &code_point);
  if (size < 0) {
    if (remaining.size() < 4 && std::ranges::all_of(remaining.substr(1), is_utf8_continuation)) return 0;
    append_character("\uFFFD", 1, column_count);
    return 1;
  }
  const std::string_view character = remaining.substr(0, static_cast<std::size_t>(size));
  if (code_point == '\r') start_row();
  if (code_point == '\t') {
    for (int space_count = kTabColumnCount - cursor_column_ % kTabColumnCount;
         space_count > 0 && cursor_column_ + 1 < column_count; --space_count)
      append_character(" ", 1, column_count);
  }
  if (utf8proc_category(code_point) != UTF8PROC_CATEGORY_CC)
    append_character(character, utf8proc_charwidth(code_point), column_count);
  return character.size();
}

void CursorLine::append_character(std::string_view character, int width, int column_count) {
  if (cursor_column_ + width > column_count) start_row();
  prompt_ += character;
  cursor_column_ += width;
}

void CursorLine::start_row() {
  prompt_.clear();
  cursor_column_ = 0;
}

std::string CursorLine::format_redraw() const {
  std::string text = prompt_;
  std::erase_if(text, [](char byte) { return byte == kInvisibleStart || byte == kInvisibleEnd; });
  return text + incomplete_bytes_;
}

}  // namespace commands
