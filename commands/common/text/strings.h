#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace commands {

// Removes leading and trailing spaces, tabs, CRs and LFs.
std::string_view trim_whitespace(std::string_view text);
// Converts ASCII letters only, regardless of the locale.
std::string to_lower(std::string_view text);
// Keeps empty fields: N separators always produce N + 1 fields.
std::vector<std::string> split(std::string_view text, char separator);
// Returns `text` as one word of a shell command, with quotes if it needs them.
std::string quote_for_shell(std::string_view text);
// Splits `text` at spaces into lines of at most `width` bytes. A longer word gets its own line. Each line after the
// first starts with `indent`.
std::vector<std::string> wrap_text(std::string_view text, std::size_t width, std::string_view indent = {});

}  // namespace commands
