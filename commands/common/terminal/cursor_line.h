#pragma once

#include <string>
#include <string_view>

namespace commands {

// Tracks terminal output to know the contents of the cursor's row, typically a peer's prompt. LineEditor redraws that
// row together with the line being edited.
class CursorLine {
 public:
  // `data` may end inside a UTF-8 character or an escape sequence. `column_count` is the terminal's width.
  void append_output(std::string_view data, int column_count);
  void clear() { *this = {}; }

  // The row as a readline prompt: color sequences are enclosed in the \001 and \002 zero-width markers.
  const std::string& prompt() const { return prompt_; }
  // Returns the bytes that restore the row on a cleared line, including an incomplete character or escape sequence.
  std::string format_redraw() const;

 private:
  // Both return the number of bytes consumed from the start of `remaining`, or 0 if more input is needed.
  std::size_t consume_escape_sequence(std::string_view remaining);
  std::size_t consume_character(std::string_view remaining, int column_count);
  void append_character(std::string_view character, int width, int column_count);
  void start_row();

  std::string prompt_;
  std::string incomplete_bytes_;
  int cursor_column_ = 0;
};

}  // namespace commands
