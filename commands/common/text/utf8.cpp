#include "commands/common/text/utf8.h"

#include <utf8proc.h>

#include <algorithm>

namespace commands {

void append_printable(std::string& output, std::string_view text, ReplacementWriter write_replacement) {
  const auto is_printable_ascii = [](char byte) { return (byte >= ' ' && byte < 0x7f) || byte == '\t'; };
  for (;;) {
    // Fast path: a run of ASCII needs no decoding.
    const auto ascii_bytes =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_printable_ascii) - text.begin());
    output += text.substr(0, ascii_bytes);
    text.remove_prefix(ascii_bytes);
    if (text.empty()) return;

    utf8proc_int32_t code_point = 0;
    const auto decoded_bytes =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code_point);
    const bool is_valid = decoded_bytes > 0;
    const std::string_view character = text.substr(0, is_valid ? static_cast<std::size_t>(decoded_bytes) : 1);
    if (is_valid && utf8proc_category(code_point) != UTF8PROC_CATEGORY_CC) {
      output += character;
    } else {
      write_replacement(output, character);
    }
    text.remove_prefix(character.size());
  }
}

}  // namespace commands
