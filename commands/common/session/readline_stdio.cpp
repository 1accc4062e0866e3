#include "commands/common/session/readline_stdio.h"

#include <fcntl.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace commands {
namespace {

using reactor::IoResult;
using reactor::UniqueFd;

// Feeds keystrokes to the LineEditor and passes on the completed lines.
class ReadlineInputHandler final : public reactor::Handler {
 public:
  explicit ReadlineInputHandler(std::shared_ptr<LineEditor> editor) : editor_(std::move(editor)) {}

 private:
  void on_read(reactor::Payload keys) override {
    if (editor_->is_closed()) return;
    const std::string lines = editor_->process_keys(keys.view());
    if (!lines.empty()) Handler::on_read(std::string_view(lines));
    if (editor_->is_closed()) Handler::on_input_closed();
  }

  void on_input_closed() override {
    if (!editor_->is_closed()) Handler::on_input_closed();
  }

  // Restores the terminal. This runs on every exit path, including a stop signal.
  void on_inactive(const reactor::Error* /*error*/) override { editor_->close(); }

  std::shared_ptr<LineEditor> editor_;
};

// Writes through the LineEditor, to keep the output ordered with its redraws. Unlike other streams, it therefore
// blocks on a slow or stopped terminal.
class TerminalOutputStream final : public reactor::Stream {
 public:
  TerminalOutputStream(std::shared_ptr<LineEditor> editor, UniqueFd terminal)
      : editor_(std::move(editor)), terminal_(std::move(terminal)) {}

 private:
  int fd() const override { return terminal_.get(); }
  Kind kind() const override { return Kind::sink; }
  reactor::ReadMode get_read_mode_for_writes() const override { return reactor::ReadMode::copy; }

  IoResult write(std::span<const iovec> buffers) override {
    std::string data;
    for (const iovec& buffer : buffers) data.append(static_cast<const char*>(buffer.iov_base), buffer.iov_len);
    const int error = editor_->write_output(data);
    return {error == 0 ? data.size() : 0, error};
  }

  std::shared_ptr<LineEditor> editor_;
  UniqueFd terminal_;
};

// Reopens the terminal, because the inherited descriptor may be read-only or set to O_NONBLOCK by another process.
// Falls back to a duplicate if the terminal belongs to another user, as after su.
UniqueFd open_terminal_output(int terminal_fd) {
  const char* path = ttyname(terminal_fd);
  if (const int fd = path ? open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC) : -1; fd >= 0) return UniqueFd(fd);
  return UniqueFd(reactor::check_syscall(fcntl(terminal_fd, F_DUPFD_CLOEXEC, 0), "cannot use the terminal"));
}

}  // namespace

LocalEndpoint::StreamConfig make_stream_config(reactor::StdioStream stdio) {
  return {std::move(stdio.stream), stdio.kind};
}

StdioConfigs take_readline_stdio(reactor::EventLoop& loop, EditorSettings options) {
  constexpr auto kTerminal = reactor::StdioKind::terminal;
  if (reactor::get_stdio_kind(STDIN_FILENO) != kTerminal) {
    return {make_stream_config(reactor::take_stdin()), make_stream_config(reactor::take_stdout())};
  }
  const bool is_stdout_terminal = reactor::get_stdio_kind(STDOUT_FILENO) == kTerminal;
  UniqueFd terminal_output = open_terminal_output(is_stdout_terminal ? STDOUT_FILENO : STDIN_FILENO);
  const auto editor = std::make_shared<LineEditor>(loop, STDIN_FILENO, terminal_output.get(), std::move(options));

  StdioConfigs streams{make_stream_config(reactor::take_stdin()), {}};
  streams.input.add_filters = [editor](reactor::Channel& channel) { channel.add_last<ReadlineInputHandler>(editor); };
  streams.output =
      is_stdout_terminal
          ? LocalEndpoint::StreamConfig{std::make_unique<TerminalOutputStream>(editor, std::move(terminal_output)),
                                        kTerminal}
          : make_stream_config(reactor::take_stdout());
  return streams;
}

}  // namespace commands
