#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace commands::chat {

// Formats chat lines for a terminal, and tracks the members' nicks for Tab completion. Server lines are untrusted.
class MessageFormatter {
 public:
  // Further nicks are not completed.
  static constexpr std::size_t kMaxNickCount = 100'000;

  explicit MessageFormatter(bool uses_color) : uses_color_(uses_color) {}

  // Both return a sanitized line with the local time before it and a newline after it.
  std::string format_received_line(std::string_view line);
  // Returns nothing for an empty line.
  std::string format_entered_line(std::string_view line) const;

  // Returns the candidates for the word that follows `preceding_text` on the input line.
  std::vector<std::string> get_completions(std::string_view preceding_text) const;

 private:
  void update_nicks(std::string_view notice);
  void add_nick(std::string_view nick);
  std::string format_line(std::string_view line) const;
  std::string apply_style(std::string_view text, std::string_view style) const;

  bool uses_color_;
  std::string own_nick_;
  std::set<std::string, std::less<>> nicks_;
};

}  // namespace commands::chat
