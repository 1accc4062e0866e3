#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cli {

using Arguments = std::vector<std::string>;

// Returns whether `argument` starts with a dash. A dash alone is an operand.
inline bool is_option(std::string_view argument) { return argument.size() > 1 && argument.starts_with('-'); }

std::string replace_all(std::string text, std::string_view from, std::string_view to);
// Puts a backslash before each character of `text` that is in `special_characters`.
std::string escape_with_backslash(std::string_view text, std::string_view special_characters);

}  // namespace cli
