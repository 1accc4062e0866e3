#include "commands/chat/client.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "commands/chat/protocol.h"
#include "commands/common/log/log.h"
#include "commands/common/options/environment.h"
#include "commands/common/session/readline_stdio.h"
#include "commands/common/session/session_hints.h"
#include "commands/common/text/format.h"
#include "reactor/handlers/line_decoder.h"

namespace commands::chat {
namespace {

// Sanitizing can expand each byte of a kMaxLineBytes message to the 3 bytes of U+FFFD.
constexpr std::size_t kMaxDisplayedLineBytes = 64 * 1024;
// Exceeds what a room can queue for one member: 64 MiB of history plus 17 MiB of lag.
constexpr std::size_t kMaxFinalOutputBytes = 96U << 20;

// Writes `commands` before any other output, then removes itself.
class InitialCommandsHandler final : public reactor::Handler {
 public:
  explicit InitialCommandsHandler(std::string commands) : commands_(std::move(commands)) {}

 private:
  void on_active() override {
    if (!commands_.empty()) write(std::string_view(commands_));
    remove();
    Handler::on_active();
  }

  std::string commands_;
};

// Formats each received line for the terminal.
class DisplayHandler final : public reactor::Handler {
 public:
  explicit DisplayHandler(MessageFormatter& formatter) : formatter_(formatter) {}

  void display_line(std::string_view line) {
    Handler::on_read(std::string_view(formatter_.format_received_line(line)));
  }

 private:
  void on_read(reactor::Payload line) override { display_line(line.view()); }

  MessageFormatter& formatter_;
};

}  // namespace

std::string get_login_nick() {
  std::string name(get_environment_variable("LOGNAME"));
  if (name.empty()) name = get_environment_variable("USER");
  if (const passwd* user = name.empty() ? getpwuid(geteuid()) : nullptr) name = user->pw_name;
  std::ranges::replace_if(name, std::not_fn(is_nick_character), '_');
  return name.substr(0, kMaxNickBytes);
}

Client::Client(Runtime& runtime, const ConnectorConfig& connector_config, JoinConfig config)
    : runtime_(runtime),
      config_(std::move(config)),
      policy_{.idle_timeout = connector_config.timeout},
      formatter_(is_color_allowed()),
      connector_(connector_config) {
  connect_operation_ = connector_.connect(runtime.loop(), config_.room, [this](const auto& server) {
    if (server) return on_connected(*server.value());
    runtime_.finish(CommandResult::make_start_error(Connector::describe_failure(config_.room, server.error())));
  });
}

void Client::on_connected(reactor::Channel& server) {
  if (config_.verbose) log_info(connector_.describe_success(config_.room));
  const bool is_stdout_terminal = isatty(STDOUT_FILENO) != 0;
  const bool uses_line_editor = is_stdout_terminal && !config_.no_stdin && isatty(STDIN_FILENO) != 0;
  local_endpoint_ = open_stdio(uses_line_editor);

  std::string initial_commands = config_.nick.empty() ? "" : fmt::format("/nick {}\n", config_.nick);
  // The reply to /who provides the nicks for Tab completion.
  if (uses_line_editor) initial_commands += "/who\n";
  server.add_last<InitialCommandsHandler>(std::move(initial_commands));
  if (script_checker_) script_checker_->add_server_handler(server);
  if (is_stdout_terminal) {
    auto& decoder = server.add_last<reactor::LineDecoder>(kMaxDisplayedLineBytes, nullptr);
    auto& display_handler = server.add_last<DisplayHandler>(formatter_);
    decoder.set_too_long_listener([&display_handler] {
      display_handler.display_line("* A received line is longer than 64 KiB and is not shown");
    });
  }
  if (script_checker_) server.add_last<IdleInputHint>(*local_endpoint_, policy_);
  const auto on_session_end = [this](CommandResult result) {
    local_endpoint_->finish(std::move(result), [this](CommandResult final_result) { finish(std::move(final_result)); });
  };
  Session::add_to(server, {local_endpoint_, policy_, "connection to " + config_.room.to_string(), on_session_end});
}

// The room resets a leaving member that does not read, so from here on a slow stdout must not pause the connection.
void Client::on_leaving() {
  if (reactor::ForwardingSink* output = local_endpoint_->get_output_sink()) output->allow_excess(kMaxFinalOutputBytes);
}

void Client::finish(CommandResult result) {
  if (const std::size_t count = script_checker_ ? script_checker_->lost_line_count() : 0;
      count > 0 && result.is_success()) {
    result =
        CommandResult::make_transfer_error(format_count(static_cast<double>(count), "line") + " of stdin not posted");
  }
  runtime_.finish(std::move(result));
}

std::shared_ptr<LocalEndpoint> Client::open_stdio(bool uses_line_editor) {
  reactor::EventLoop& loop = runtime_.loop();
  if (!uses_line_editor) {
    reactor::StdioStream input = config_.no_stdin ? reactor::StdioStream() : reactor::take_stdin();
    LocalEndpoint::StreamConfig input_config = make_stream_config(std::move(input));
    if (input_config.stream && input_config.kind != reactor::StdioKind::terminal) {
      script_checker_.emplace([](const std::string& message) { log_warning(message); });
      if (!config_.nick.empty()) script_checker_->expect_initial_nick(config_.nick);
      input_config.add_filters = [this](reactor::Channel& channel) {
        script_checker_->add_input_handlers(channel, [this] { on_leaving(); });
      };
    }
    return LocalEndpoint::open(loop, std::move(input_config), make_stream_config(reactor::take_stdout()));
  }
  StdioConfigs stdio = take_readline_stdio(
      loop, {.prompt = "> ",
             .get_completions =
                 [this](std::string_view preceding_text) { return formatter_.get_completions(preceding_text); },
             .format_echo = [this](std::string_view line) { return formatter_.format_entered_line(line); }});
  return LocalEndpoint::open(loop, std::move(stdio.input), std::move(stdio.output));
}

}  // namespace commands::chat
