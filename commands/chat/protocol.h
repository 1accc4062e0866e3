#pragma once

#include <string>
#include <string_view>

// The line protocol, shared by the server and the client. A notice is a line from the server that starts with "* ".
namespace commands::chat {

inline constexpr std::size_t kMaxLineBytes = 8 * 1024;
inline constexpr std::size_t kMaxNickBytes = 32;
inline constexpr std::string_view kNickRule = "a nick is 1 to 32 letters, digits, _ or -";

// The notices from which a client tracks the members.
inline constexpr std::string_view kJoinedNotice = "joined";            // * NICK joined
inline constexpr std::string_view kLeftNotice = "left";                // * NICK left[: REASON]
inline constexpr std::string_view kRenamedNotice = "is now known as";  // * OLD is now known as NEW
inline constexpr std::string_view kMemberListNotice = "here:";         // * COUNT here: NICK...
inline constexpr std::string_view kGreeting = "Welcome! You are";      // * Welcome! You are NICK. TEXT

bool is_nick_character(char character);
bool is_valid_nick(std::string_view text);

// Removes one trailing LF or CRLF.
std::string_view strip_line_ending(std::string_view line);
// Removes the first token and the spaces and tabs around it from `text`, and returns the token.
std::string_view take_token(std::string_view& text);
// Appends `text`, with U+FFFD for invalid UTF-8 and for each control character other than tab.
void append_sanitized(std::string& output, std::string_view text);
// Returns the first kMaxNickBytes of `text`, sanitized and in quotes.
std::string quote_excerpt(std::string_view text);

// True if `notice`, without its "* ", comes from Request::format_rejection(). No nick can make another notice match.
bool is_rejection(std::string_view notice);

// A parsed line from a member: a message, or a command and its argument.
struct Request {
  // `line` has no line ending, and must outlive the result.
  static Request parse(std::string_view line);

  // True for /nick, /who, /msg, /help and /quit.
  bool is_known_command() const;
  // Returns the first token of `text`, or for /nick all of `text` without trailing blanks.
  std::string_view get_nick() const;
  // Returns the prefix of the notice, without its "* ", that would reject this /nick or /msg. Empty for other requests.
  std::string format_rejection() const;

  // In lower case, such as "/nick". Empty for a message.
  std::string command;
  std::string_view text;
};

}  // namespace commands::chat
