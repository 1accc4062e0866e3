#pragma once

#include <string>
#include <string_view>

namespace commands {

inline bool is_utf8_continuation(char byte) { return (byte & 0xc0) == 0x80; }

// Appends a replacement for `unprintable` to `output`.
using ReplacementWriter = void (*)(std::string& output, std::string_view unprintable);

// Appends `text` to `output`. Calls `write_replacement` instead for each control character except tab, and for each
// byte of invalid UTF-8.
void append_printable(std::string& output, std::string_view text, ReplacementWriter write_replacement);

}  // namespace commands
