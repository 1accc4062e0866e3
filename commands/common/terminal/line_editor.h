#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/common/terminal/cursor_line.h"
#include "commands/common/terminal/terminal_signals.h"

namespace commands {

// The prompt and the callbacks of a LineEditor.
struct EditorSettings {
  std::string prompt;
  // Returns the candidates for Tab completion, given the text before the current word. If null, Tab inserts a tab.
  std::function<std::vector<std::string>(std::string_view preceding_text)> get_completions;
  // Returns the text that replaces an entered line on the screen. If null, the line is shown as typed.
  std::function<std::string(std::string_view line)> format_echo;
};

// Wraps GNU readline's callback interface. The event loop reads the keys, so readline never blocks on input.
// Readline's state is global, so at most one instance may exist.
class LineEditor final : TerminalSignals::Listener {
 public:
  // A line that reaches this size is emitted without an LF, and editing continues with an empty buffer.
  static constexpr int kMaxLineBytes = 64 * 1024;
  static constexpr int kMaxHistoryLineCount = 1000;

  // `input_fd` and `output_fd` refer to the terminal, and are duplicated.
  LineEditor(reactor::EventLoop& loop, int input_fd, int output_fd, EditorSettings options);
  ~LineEditor();

  // Returns the lines that `keys` complete, each with its LF.
  std::string process_keys(std::string_view keys);
  // True after Ctrl-D or close().
  bool is_closed() const { return state_ == State::closed; }
  // Restores the terminal modes. write_output() remains usable.
  void close();

  // Writes `data` unchanged, above the line being edited. Returns an errno value, or 0.
  int write_output(std::string_view data);

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  enum class State {
    // The terminal has its original modes, because the process is stopped or in the background.
    released,
    // The terminal has readline's modes, and the edited line is not on the screen.
    line_hidden,
    line_visible,
    // The terminal has its original modes permanently.
    closed,
  };
  // The position in a bracketed paste. An LF that follows a CR is not a second line break.
  enum class PasteState { inactive, active, after_cr };

  void acquire_terminal() override;
  void release_terminal() override;
  void on_resize() override;

  void initialize_readline();
  bool consume_pasted_text();
  void inject_enter_key();
  void on_line(const char* line);
  static int erase_and_accept_line(int count, int key);
  static char** complete_word(const char* word, int start, int end);

  void update_prompt();
  void draw_line();
  void draw_line_if_needed();
  void erase_line();
  void write_terminal(std::string_view text);

  EditorSettings options_;
  File input_file_;
  File output_file_;
  CursorLine cursor_line_;
  // Readline has not yet consumed the keys from `next_key_index_` on.
  std::string pending_keys_;
  std::size_t next_key_index_ = 0;
  std::string completed_lines_;
  State state_ = State::released;
  PasteState paste_state_ = PasteState::inactive;
  // Set by erase_and_accept_line(), so that on_line() writes the echo.
  bool needs_echo_ = false;
  std::optional<TerminalSignals> signals_;
};

}  // namespace commands
