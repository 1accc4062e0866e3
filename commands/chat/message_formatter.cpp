#include "commands/chat/message_formatter.h"

#include <fmt/format.h>

#include <array>
#include <ctime>

#include "commands/chat/protocol.h"
#include "commands/common/text/format.h"

namespace commands::chat {
namespace {

constexpr std::string_view kFaintStyle = "2";
// ANSI SGR parameters. Black and white are omitted, since either may be the background color.
constexpr std::array kNickStyles{"31", "32", "33", "34", "35", "36", "1;31", "1;32", "1;33", "1;34", "1;35", "1;36"};

std::string_view get_nick_style(std::string_view nick) {
  return kNickStyles[std::hash<std::string_view>()(nick) % kNickStyles.size()];
}

}  // namespace

std::string MessageFormatter::format_received_line(std::string_view line) {
  line = strip_line_ending(line);
  if (line.starts_with("* ")) update_nicks(line.substr(2));
  return format_line(line);
}

// Echoes locally, because the server does not send a member its own messages.
std::string MessageFormatter::format_entered_line(std::string_view line) const {
  if (line.empty()) return {};
  const Request request = Request::parse(line);
  return format_line(request.command.empty() ? fmt::format("<{}> {}", own_nick_, request.text) : line);
}

std::string MessageFormatter::format_line(std::string_view line) const {
  std::string text;
  append_sanitized(text, line);
  if (text.starts_with("* ")) {
    text = apply_style(text, kFaintStyle);
  } else if (text.starts_with('<') || text.starts_with('[')) {
    const std::string nick = text.substr(1, text.find_first_of(">]") - 1);
    if (is_valid_nick(nick)) text.replace(1, nick.size(), apply_style(nick, get_nick_style(nick)));
  }
  const std::time_t now = std::time(nullptr);
  std::tm local_time{};
  const std::string timestamp = format_time("%H:%M", *localtime_r(&now, &local_time));
  return fmt::format("{} {}\n", apply_style(timestamp, kFaintStyle), text);
}

std::string MessageFormatter::apply_style(std::string_view text, std::string_view style) const {
  return uses_color_ ? fmt::format("\033[{}m{}\033[0m", style, text) : std::string(text);
}

void MessageFormatter::update_nicks(std::string_view notice) {
  if (notice.starts_with(kGreeting)) {
    notice.remove_prefix(kGreeting.size());
    const std::string_view token = take_token(notice);
    own_nick_ = token.substr(0, token.find('.'));
    return;
  }
  const std::string subject(take_token(notice));
  if (notice == kJoinedNotice) {
    add_nick(subject);
  } else if (notice.starts_with(kLeftNotice)) {
    nicks_.erase(subject);
  } else if (notice.starts_with(kRenamedNotice)) {
    notice.remove_prefix(kRenamedNotice.size());
    const std::string_view nick = take_token(notice);
    nicks_.erase(subject);
    add_nick(nick);
    if (subject == own_nick_) own_nick_ = nick;
  } else if (take_token(notice) == kMemberListNotice) {
    while (!notice.empty()) add_nick(take_token(notice));
  }
}

// Readline prints completions unescaped, so only valid nicks are stored.
void MessageFormatter::add_nick(std::string_view nick) {
  if (is_valid_nick(nick) && nicks_.size() < kMaxNickCount) nicks_.emplace(nick);
}

std::vector<std::string> MessageFormatter::get_completions(std::string_view preceding_text) const {
  std::vector<std::string> candidates(nicks_.begin(), nicks_.end());
  if (preceding_text.empty()) candidates.insert(candidates.end(), {"/help", "/msg", "/nick", "/quit", "/who"});
  return candidates;
}

}  // namespace commands::chat
