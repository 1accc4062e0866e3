#include "commands/common/text/strings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>

namespace commands {

std::string_view trim_whitespace(std::string_view text) {
  constexpr std::string_view kWhitespace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kWhitespace), text.size()));
  return text.substr(0, text.find_last_not_of(kWhitespace) + 1);
}

std::string to_lower(std::string_view text) {
  const auto convert = [](char byte) {
    return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  };
  return text | std::views::transform(convert) | std::ranges::to<std::string>();
}

std::vector<std::string> split(std::string_view text, char separator) {
  // views::split produces no fields for empty input.
  if (text.empty()) return {std::string()};
  return text | std::views::split(separator) | std::ranges::to<std::vector<std::string>>();
}

std::string quote_for_shell(std::string_view text) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view("-_.,:/@=+").contains(static_cast<char>(byte));
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return fmt::format("'{}'", fmt::join(split(text, '\''), R"('\'')"));
}

std::vector<std::string> wrap_text(std::string_view text, std::size_t width, std::string_view indent) {
  std::vector<std::string> lines;
  for (const std::string& word : split(text, ' ')) {
    if (word.empty()) continue;
    if (lines.empty()) {
      lines.push_back(word);
    } else if (lines.back().size() + 1 + word.size() > width) {
      lines.push_back(std::string(indent) + word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

}  // namespace commands
