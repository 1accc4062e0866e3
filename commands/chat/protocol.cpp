#include "commands/chat/protocol.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "commands/common/text/strings.h"
#include "commands/common/text/utf8.h"

namespace commands::chat {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr std::array<std::string_view, 5> kCommands{"/nick", "/who", "/msg", "/help", "/quit"};
constexpr std::string_view kInvalidNickPrefix = "Invalid nick ";
constexpr std::string_view kNickTakenPrefix = "The nick ";
constexpr std::string_view kMessageUsage = "Usage: /msg NICK TEXT";
constexpr std::string_view kUnknownMemberPrefix = "Nobody here is called ";

void skip_blanks(std::string_view& text) { text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size())); }

}  // namespace

bool is_nick_character(char character) {
  const auto is_in_range = [character](char first, char last) { return character >= first && character <= last; };
  return is_in_range('a', 'z') || is_in_range('A', 'Z') || is_in_range('0', '9') || character == '_' ||
         character == '-';
}

bool is_valid_nick(std::string_view text) {
  return !text.empty() && text.size() <= kMaxNickBytes && std::ranges::all_of(text, is_nick_character);
}

std::string_view strip_line_ending(std::string_view line) {
  if (!line.ends_with('\n')) return line;
  line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
  return line;
}

std::string_view take_token(std::string_view& text) {
  skip_blanks(text);
  const std::string_view token = text.substr(0, text.find_first_of(kBlanks));
  text.remove_prefix(token.size());
  skip_blanks(text);
  return token;
}

void append_sanitized(std::string& output, std::string_view text) {
  append_printable(output, text, [](std::string& result, std::string_view /*invalid*/) { result += "\uFFFD"; });
}

std::string quote_excerpt(std::string_view text) {
  std::string excerpt = "'";
  append_sanitized(excerpt, text.substr(0, kMaxNickBytes));
  return excerpt + (text.size() > kMaxNickBytes ? "...'" : "'");
}

bool is_rejection(std::string_view notice) {
  return std::ranges::any_of(std::array{kInvalidNickPrefix, kNickTakenPrefix, kMessageUsage, kUnknownMemberPrefix},
                             [notice](std::string_view prefix) { return notice.starts_with(prefix); });
}

bool Request::is_known_command() const { return std::ranges::contains(kCommands, command); }

std::string_view Request::get_nick() const {
  return text.substr(0, command == "/nick" ? text.find_last_not_of(kBlanks) + 1 : text.find_first_of(kBlanks));
}

std::string Request::format_rejection() const {
  const std::string_view nick = get_nick();
  if (command == "/nick") {
    return is_valid_nick(nick) ? fmt::format("{}{} is taken", kNickTakenPrefix, nick)
                               : fmt::format("{}{}", kInvalidNickPrefix, quote_excerpt(nick));
  }
  if (command != "/msg") return "";
  const bool has_message = text.find_first_not_of(kBlanks, nick.size()) != std::string_view::npos;
  return has_message ? fmt::format("{}{}", kUnknownMemberPrefix, quote_excerpt(nick)) : std::string(kMessageUsage);
}

Request Request::parse(std::string_view line) {
  // Windows editors start a file with a BOM, which would hide a command on the first line.
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (!line.starts_with('/')) return {"", line};
  if (line.starts_with("//")) return {"", line.substr(1)};
  std::string_view rest = line;
  const std::string_view token = take_token(rest);
  // A token with a second slash is a path, so "/usr/bin/ld: cannot find -lz" is a message.
  if (token.rfind('/') > 0) return {"", line};
  return {to_lower(token), rest};
}

}  // namespace commands::chat
