#include "commands/chat/script_checker.h"

#include <fmt/core.h>

#include <algorithm>

#include "commands/chat/protocol.h"
#include "reactor/handlers/line_decoder.h"

namespace commands::chat {
namespace {

// Passes stdin's lines through ScriptChecker::translate_lines().
class LineTranslator final : public reactor::Handler {
 public:
  LineTranslator(ScriptChecker& checker, reactor::Task on_leaving)
      : checker_(checker), on_leaving_(std::move(on_leaving)) {}

 private:
  void on_read(reactor::Payload lines) override {
    const std::string text = checker_.translate_lines(lines.view());
    if (!text.empty()) Handler::on_read(std::string_view(text));
    if (checker_.has_quit()) on_leaving_();
  }

  void on_input_closed() override {
    on_leaving_();
    Handler::on_input_closed();
  }

  ScriptChecker& checker_;
  reactor::Task on_leaving_;
};

// Forwards the server's data unchanged, and passes the first kMaxNoticeBytes of each line to the checker.
class ReplyScanner final : public reactor::Handler {
 public:
  explicit ReplyScanner(ScriptChecker& checker) : checker_(checker) {}

 private:
  static constexpr std::size_t kMaxNoticeBytes = 256;

  void on_read(reactor::Payload payload) override {
    for (std::string_view rest = payload.view(); !rest.empty();) {
      const std::size_t end = rest.find('\n');
      line_ += rest.substr(0, std::min(end, kMaxNoticeBytes - line_.size()));
      if (end == std::string_view::npos) break;
      checker_.check_server_line(line_);
      line_.clear();
      rest.remove_prefix(end + 1);
    }
    Handler::on_read(std::move(payload));
  }

  ScriptChecker& checker_;
  std::string line_;
};

}  // namespace

void ScriptChecker::add_input_handlers(reactor::Channel& input, reactor::Task on_leaving) {
  input.add_last<reactor::LineDecoder>(
      kMaxLineBytes, [this] { reject_long_line(); }, reactor::LineDecoder::Grouping::all_whole_lines);
  input.add_last<LineTranslator>(*this, std::move(on_leaving));
}

void ScriptChecker::add_server_handler(reactor::Channel& server) { server.add_last<ReplyScanner>(*this); }

void ScriptChecker::expect_initial_nick(std::string_view nick) {
  initial_nick_ = nick;
  pending_commands_.emplace_back(0, Request{"/nick", nick}.format_rejection());
}

std::string ScriptChecker::translate_lines(std::string_view lines) {
  std::string text;
  text.reserve(lines.size());
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size()) + 1);
    lines.remove_prefix(line.size());
    append_translation(text, line);
  }
  return text;
}

void ScriptChecker::append_translation(std::string& text, std::string_view line) {
  const std::string_view content = strip_line_ending(line);
  const Request request = Request::parse(content);
  const bool needs_escape = !request.command.empty() && !request.is_known_command();
  // Escaping adds a slash, and drops a BOM before the command.
  const std::size_t sent_bytes = needs_escape ? content.size() - content.find('/') + 1 : content.size();
  if (sent_bytes > kMaxLineBytes) return reject_long_line();
  ++line_number_;
  if (has_quit_) {
    const bool is_blank = content.find_first_not_of(" \t") == std::string_view::npos;
    if (!is_blank) report_lost_line(line_number_, quote_excerpt(content) + " follows /quit");
    return;
  }
  if (needs_escape) {
    text.append("/").append(line.substr(line.find('/')));
  } else {
    text.append(line);
  }
  if (request.command.empty()) return;
  has_quit_ = request.command == "/quit";
  if (std::string rejection_prefix = request.format_rejection(); !rejection_prefix.empty()) {
    // Index 0 is kept, since it may be the initial /nick.
    if (pending_commands_.size() == kMaxPendingCommandCount) pending_commands_.erase(pending_commands_.begin() + 1);
    pending_commands_.emplace_back(line_number_, std::move(rejection_prefix));
  }
}

void ScriptChecker::reject_long_line() {
  report_lost_line(++line_number_, "it is longer than 8 KiB; split long lines, for example with fold");
}

// The room replies in order, and a successful /msg gets no reply. So a rejection also completes all earlier commands.
void ScriptChecker::check_server_line(std::string_view line) {
  if (!line.starts_with("* ")) return;
  const std::string_view notice = line.substr(2);
  if (guest_nick_.empty() && notice.starts_with(kGreeting)) {
    std::string_view rest = notice.substr(kGreeting.size(), notice.find('.') - kGreeting.size());
    guest_nick_ = take_token(rest);
  }
  const bool is_initial_nick_pending = !pending_commands_.empty() && pending_commands_.front().line_number == 0;
  if (is_initial_nick_pending && notice == fmt::format("{} {} {}", guest_nick_, kRenamedNotice, initial_nick_))
    pending_commands_.pop_front();
  if (!is_rejection(notice)) return;
  const auto command = std::ranges::find_if(
      pending_commands_, [notice](const auto& pending) { return notice.starts_with(pending.rejection_prefix); });
  if (command == pending_commands_.end()) {
    ++lost_line_count_;
    return report_problem_(fmt::format("a line of stdin was not posted: {}", notice));
  }
  const std::size_t line_number = command->line_number;
  pending_commands_.erase(pending_commands_.begin(), command + 1);
  if (line_number == 0) {
    report_problem_(std::string(notice));
  } else {
    report_lost_line(line_number, notice);
  }
}

void ScriptChecker::report_lost_line(std::size_t line_number, std::string_view reason) {
  ++lost_line_count_;
  report_problem_(fmt::format("line {} of stdin was not posted: {}", line_number, reason));
}

}  // namespace commands::chat
