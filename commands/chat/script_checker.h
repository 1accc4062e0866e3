#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "reactor/channel/channel.h"

namespace commands::chat {

// Checks a client's non-interactive stdin: each line is either accepted by the room or reported as lost.
class ScriptChecker {
 public:
  // The commands kept for matching a rejection. An older command's rejection is reported without its line number.
  static constexpr std::size_t kMaxPendingCommandCount = 4096;

  // `report_problem` is called with one message per problem.
  explicit ScriptChecker(std::function<void(const std::string&)> report_problem)
      : report_problem_(std::move(report_problem)) {}

  // Both add handlers that refer to this object, so it must outlive the channels. `on_leaving` is called at /quit and
  // at EOF.
  void add_input_handlers(reactor::Channel& input, reactor::Task on_leaving);
  void add_server_handler(reactor::Channel& server);

  // Registers the /nick that the client sends first. Its rejection is reported, but is not a lost line.
  void expect_initial_nick(std::string_view nick);
  // Returns the bytes to send for complete `lines` of stdin, which may be none. Escapes unknown commands.
  std::string translate_lines(std::string_view lines);
  void reject_long_line();
  void check_server_line(std::string_view line);

  bool has_quit() const { return has_quit_; }
  std::size_t lost_line_count() const { return lost_line_count_; }

 private:
  struct PendingCommand {
    // 0 for the initial /nick.
    std::size_t line_number;
    std::string rejection_prefix;
  };

  void append_translation(std::string& text, std::string_view line);
  void report_lost_line(std::size_t line_number, std::string_view reason);

  std::function<void(const std::string&)> report_problem_;
  std::deque<PendingCommand> pending_commands_;
  std::string guest_nick_;
  std::string initial_nick_;
  std::size_t line_number_ = 0;
  std::size_t lost_line_count_ = 0;
  bool has_quit_ = false;
};

}  // namespace commands::chat
