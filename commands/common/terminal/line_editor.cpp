#include "commands/common/terminal/line_editor.h"

#include <fcntl.h>
#include <readline/history.h>
#include <readline/readline.h>

#include <cassert>
#include <clocale>
#include <cstring>
#include <utility>

#include "commands/common/text/format.h"

namespace commands {
namespace {

constexpr const char* kPasteStart = "\033[200~";
constexpr std::string_view kPasteEnd = "\033[201~";

// Readline's callbacks have no context parameter.
LineEditor* active_editor = nullptr;

std::FILE* open_duplicate(int fd, const char* mode) {
  constexpr std::string_view kContext = "cannot use the terminal";
  std::FILE* file = fdopen(reactor::check_syscall(fcntl(fd, F_DUPFD_CLOEXEC, 0), kContext), mode);
  if (!file) throw reactor::Error::from_errno().with_context(kContext);
  return file;
}

void bind_in_all_keymaps(const char* keys, rl_command_func_t* command) {
  for (const char* mode : {"emacs", "vi-insert", "vi-command"}) {
    rl_bind_keyseq_in_map(keys, command, rl_get_keymap_by_name(mode));
  }
}

// Readline shows its own prompt during a history search or a numeric argument.
bool has_builtin_prompt() { return RL_ISSTATE(RL_STATE_ISEARCH | RL_STATE_NSEARCH | RL_STATE_NUMERICARG) != 0; }

}  // namespace

LineEditor::LineEditor(reactor::EventLoop& loop, int input_fd, int output_fd, EditorSettings options)
    : options_(std::move(options)),
      input_file_(open_duplicate(input_fd, "r"), std::fclose),
      output_file_(open_duplicate(output_fd, "w"), std::fclose) {
  assert(!active_editor);
  active_editor = this;
  initialize_readline();
  signals_.emplace(loop, fileno(input_file_.get()), static_cast<Listener&>(*this));
}

LineEditor::~LineEditor() {
  close();
  active_editor = nullptr;
}

void LineEditor::initialize_readline() {
  // This is the fallback: readline switches to the user's locale, if one is set and installed.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  rl_readline_name = "loopcat";
  rl_instream = input_file_.get();
  rl_outstream = output_file_.get();
  rl_catch_signals = rl_catch_sigwinch = rl_change_environment = 0;
  // By default readline restores the terminal modes after each line, which would echo a paste twice.
  rl_prep_term_function = nullptr;
  rl_deprep_term_function = nullptr;
  rl_input_available_hook = []() -> int {
    return active_editor->next_key_index_ < active_editor->pending_keys_.size();
  };
  rl_getc_function = [](std::FILE* /*input*/) {
    return rl_input_available_hook()
               ? static_cast<unsigned char>(active_editor->pending_keys_[active_editor->next_key_index_++])
               : EOF;
  };
  rl_inhibit_completion = !options_.get_completions;
  rl_attempted_completion_function = complete_word;
  rl_completer_word_break_characters = " \t@";
  rl_variable_bind("completion-ignore-case", "on");
  // Replaces accept-line, which leaves the line on the screen and, in readline 8.2, prints no newline for an empty one.
  for (const char* key : {"\r", "\n"}) bind_in_all_keymaps(key, erase_and_accept_line);
  stifle_history(kMaxHistoryLineCount);

  // This call reads ~/.inputrc, which can therefore override the settings above, but not those below.
  rl_callback_handler_install("", [](char* line) {
    const std::unique_ptr<char, void (*)(void*)> owned_line(line, std::free);
    active_editor->on_line(line);
  });
  rl_variable_bind("input-meta", "on");
  rl_variable_bind("output-meta", "on");
  rl_variable_bind("convert-meta", "off");
  // Replaces bracketed-paste-begin, which blocks until the whole paste has arrived.
  bind_in_all_keymaps(kPasteStart, [](int /*count*/, int /*key*/) {
    active_editor->paste_state_ = PasteState::active;
    return 0;
  });
}

void LineEditor::close() {
  release_terminal();
  if (std::exchange(state_, State::closed) != State::closed) rl_callback_handler_remove();
  signals_.reset();
}

// Input

std::string LineEditor::process_keys(std::string_view keys) {
  if (is_closed()) return {};
  pending_keys_ += keys;
  acquire_terminal();
  draw_line();
  while (!is_closed() && next_key_index_ < pending_keys_.size()) {
    if (paste_state_ == PasteState::inactive) {
      rl_callback_read_char();
    } else if (!consume_pasted_text()) {
      break;
    }
    if (rl_end >= kMaxLineBytes) {
      completed_lines_.append(rl_line_buffer, static_cast<std::size_t>(rl_end));
      rl_replace_line("", 1);
      rl_redisplay();
    }
  }
  pending_keys_.erase(0, std::exchange(next_key_index_, 0));
  std::fflush(output_file_.get());
  return std::exchange(completed_lines_, {});
}

// Consumes the next part of a bracketed paste, in which only CR and LF act as commands. Returns false if more input is
// needed.
bool LineEditor::consume_pasted_text() {
  const std::string_view remaining = std::string_view(pending_keys_).substr(next_key_index_);
  if (remaining.starts_with(kPasteEnd)) {
    next_key_index_ += kPasteEnd.size();
    paste_state_ = PasteState::inactive;
    return true;
  }
  if (kPasteEnd.starts_with(remaining)) return false;
  const bool is_after_cr = paste_state_ == PasteState::after_cr;
  paste_state_ = remaining.front() == '\r' ? PasteState::after_cr : PasteState::active;
  if (remaining.front() == '\r' || remaining.front() == '\n') {
    ++next_key_index_;
    if (remaining.front() == '\r' || !is_after_cr) inject_enter_key();
    return true;
  }
  std::string text(remaining.substr(0, remaining.find_first_of("\r\n\033", 1)));
  next_key_index_ += text.size();
  std::erase(text, '\0');
  rl_insert_text(text.c_str());
  rl_redisplay();
  return true;
}

void LineEditor::inject_enter_key() {
  rl_execute_next('\r');
  rl_callback_read_char();
}

int LineEditor::erase_and_accept_line(int /*count*/, int /*key*/) {
  rl_clear_visible_line();
  active_editor->needs_echo_ = true;
  rl_done = 1;
  return 0;
}

void LineEditor::on_line(const char* line) {
  if (!line) return close();
  completed_lines_ += line;
  completed_lines_ += '\n';
  const HIST_ENTRY* last_entry = history_get(history_base + history_length - 1);
  if (*line != '\0' && (!last_entry || std::strcmp(last_entry->line, line) != 0)) add_history(line);
  if (std::exchange(needs_echo_, false)) {
    write_terminal(options_.format_echo
                       ? options_.format_echo(line)
                       : cursor_line_.format_redraw() + options_.prompt + escape_control_characters(line) + "\n");
  }
  // Readline draws the next prompt when this returns.
  cursor_line_.clear();
  update_prompt();
}

char** LineEditor::complete_word(const char* word, int start, int /*end*/) {
  static std::vector<std::string> matches;
  // Disables readline's fallback to file name completion.
  rl_attempted_completion_over = 1;
  if (!active_editor->options_.get_completions) return nullptr;
  matches = active_editor->options_.get_completions({rl_line_buffer, static_cast<std::size_t>(start)});
  std::erase_if(matches,
                [word](const std::string& match) { return strncasecmp(match.c_str(), word, std::strlen(word)) != 0; });
  return rl_completion_matches(word, [](const char* /*word*/, int /*state*/) -> char* {
    if (matches.empty()) return nullptr;
    char* match = strdup(matches.back().c_str());
    matches.pop_back();
    return match;
  });
}

// Output

int LineEditor::write_output(std::string_view data) {
  erase_line();
  write_terminal(data);
  int row_count = 0;
  int column_count = 0;
  rl_get_screen_size(&row_count, &column_count);
  cursor_line_.append_output(data, column_count);
  draw_line_if_needed();
  std::fflush(output_file_.get());
  return std::ferror(output_file_.get()) != 0 ? (errno == EAGAIN || errno == 0 ? EIO : errno) : 0;
}

void LineEditor::update_prompt() {
  if (!has_builtin_prompt()) rl_set_prompt((cursor_line_.prompt() + options_.prompt).c_str());
}

void LineEditor::draw_line() {
  if (state_ != State::line_hidden) return;
  state_ = State::line_visible;
  update_prompt();
  write_terminal("\r");
  rl_forced_update_display();
}

// With no prompt and an empty line nothing is drawn, so the terminal receives only the peer's bytes.
void LineEditor::draw_line_if_needed() {
  if (rl_end > 0 || !options_.prompt.empty() || has_builtin_prompt()) draw_line();
}

void LineEditor::erase_line() {
  if (state_ != State::line_visible) return;
  state_ = State::line_hidden;
  rl_clear_visible_line();
  write_terminal(cursor_line_.format_redraw());
}

void LineEditor::write_terminal(std::string_view text) { std::fwrite(text.data(), 1, text.size(), output_file_.get()); }

void LineEditor::acquire_terminal() {
  if (state_ != State::released) return;
  state_ = State::line_hidden;
  rl_reset_screen_size();
  rl_prep_terminal(1);
  draw_line_if_needed();
  std::fflush(output_file_.get());
}

void LineEditor::release_terminal() {
  if (state_ == State::released || state_ == State::closed) return;
  erase_line();
  state_ = State::released;
  rl_deprep_terminal();
  // rl_deprep_terminal() may have moved the cursor to the start of the row.
  write_terminal("\r" + cursor_line_.format_redraw());
  std::fflush(output_file_.get());
}

void LineEditor::on_resize() {
  if (state_ == State::line_visible) {
    rl_resize_terminal();
  } else {
    rl_reset_screen_size();
  }
  std::fflush(output_file_.get());
}

}  // namespace commands
