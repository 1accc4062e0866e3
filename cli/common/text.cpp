#include "cli/common/text.h"

namespace cli {

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t index = text.find(from); index != std::string::npos; index = text.find(from, index + to.size())) {
    text.replace(index, from.size(), to);
  }
  return text;
}

std::string escape_with_backslash(std::string_view text, std::string_view special_characters) {
  std::string result;
  for (const char character : text) {
    if (special_characters.contains(character)) result += '\\';
    result += character;
  }
  return result;
}

}  // namespace cli
