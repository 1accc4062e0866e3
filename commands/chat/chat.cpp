#include "commands/chat/chat.h"

#include <fmt/core.h>

#include "commands/chat/member.h"
#include "commands/chat/protocol.h"
#include "commands/chat/room.h"
#include "commands/chat/transcript.h"
#include "commands/common/net/server.h"
#include "commands/common/text/strings.h"

namespace commands::chat {
namespace {

constexpr std::size_t kMaxHistoryCount = 100'000;
// A turn ends with a send to every member, so it should read from as many senders as possible.
constexpr std::size_t kMaxKeysPerTurn = 4096;

std::string parse_nick_option(std::string_view text) {
  const std::string_view nick = trim_whitespace(text);
  if (!is_valid_nick(nick)) throw UsageError(fmt::format("invalid value '{}'; {}", text, kNickRule));
  return std::string(nick);
}

}  // namespace

CommandHelp ChatParser::get_help() const {
  return {
      "Host a chat room that any netcat can join, or join one",
      {"-l [OPTIONS] [HOST] PORT", "[OPTIONS] HOST PORT"},
      {"With -l, hosts a room; without it, joins one. The protocol is lines of UTF-8, so any netcat works as a "
       "client. In a room, /nick NAME changes your nick, /who lists the members, /msg NICK TEXT sends a private "
       "message, /help lists the commands, and /quit leaves.",
       "Every other member receives a message as <NICK> TEXT, and a private message arrives as [NICK] TEXT. The "
       "server's own lines start with an asterisk. All members receive the messages in the same order. Control "
       "characters other than tab, and invalid UTF-8, are replaced with U+FFFD. A line longer than 8 KiB is rejected "
       "with a notice to its sender, and an empty line is ignored. A line that starts with // is sent without the "
       "first slash.",
       "While 4 MiB are queued for one member, the members that flood the room are paused. If that member then reads "
       "nothing for 2 s, it is reset and the room is notified. A member that stays connected never misses a line. If "
       "the file of --log could not be written completely, the server's exit status is 4.",
       "On a terminal, the client has readline's editing and history, and reads ~/.inputrc. Tab completes commands "
       "and nicks, and incoming lines appear above the input line. Ctrl-D leaves the room. With no stdin, the client "
       "prints messages until the server closes the connection. If stdin is not a terminal, it leaves at EOF, and "
       "exits with status 0 once every line is posted. In that case, a line that starts with / and is not one of the "
       "five commands is posted as text. A line that the room rejects, or that follows /quit, is reported on stderr, "
       "and the exit status is 3."},
      {{"Host a room, and post to it from a script",
        "loopcat chat -l --history 50 --log room.log 127.0.0.1 7000 &\n"
        "echo 'the build passed' | loopcat chat --nick ci 127.0.0.1 7000"},
       {"Join a room", "loopcat chat --nick ada example.org 7000"},
       {"Read a room without posting", "loopcat chat -d example.org 7000 | grep --line-buffered deploy"}}};
}

ChatParser::ChatParser() {
  options_.add_operand({"HOST",
                        "The server to join; with -l, the name or address to listen on, by default all interfaces",
                        CompletionHint::hosts_or_paths, Operand::Arity::optional});
  options_.add_operand(
      {"PORT",
       "A port number or a service name; with -l, a list such as 7000,7010-7019 works too, and 0 picks a free port",
       CompletionHint::services});

  options_.begin_group("Hosting");
  const OptionHandle listen = options_.add_flag("-l,--listen", is_server_, "Host a room");
  const OptionHandle history =
      options_.add_number("--history", server_config_.room_limits.history_count, 0, kMaxHistoryCount,
                          "Send the last N messages, up to 64 MiB, to each new member");
  const OptionHandle log = options_.add_file("--log", server_config_.transcript_path,
                                             "Append a transcript with timestamps to FILE, without private messages");

  options_.begin_group("Joining");
  const OptionHandle nick =
      options_.add_option("--nick", ValueKind::text, "NAME", "Join with this nick",
                          [this](const std::string& value) { client_config_.join.nick = parse_nick_option(value); });
  nick.set_default_text("the login name");
  const OptionHandle no_stdin =
      options_.add_flag("-d,--no-stdin", client_config_.join.no_stdin,
                        "Do not read stdin, and print messages until the server closes the connection");
  const OptionHandle timeout = connector_.add_timeout_option(
      options_, "Time out if connecting takes TIME, or if no data is transferred for TIME after that; 0 is no limit");
  server_.verbose.set_help("Print a line when the connection is made; with -l, when each connection opens and closes");

  const TlsOptions& tls = server_.transport.tls;
  const ListenerOptions& listener = server_.listener;
  options_.add_conflict({nick, no_stdin, timeout, connector_.source_host, connector_.source_port, connector_.proxy.url,
                         connector_.proxy.type, tls.server_name, tls.pin, tls.insecure, tls.starttls},
                        listen);
  options_.add_requirement(
      {history, log, listener.allow, listener.max_connections, listener.backlog, listener.quiet, server_.idle_timeout,
       server_.drain_timeout, server_.runtime.io_ratio, server_.runtime.busy_poll, server_.runtime.metrics},
      {listen});
}

ChatConfig ChatParser::build_config(const ParsedArguments& arguments) {
  if (!is_server_) return build_client_config(arguments.operands);
  server_.finalize_config(arguments.operands);
  server_config_.runtime.loop.max_keys_per_turn = kMaxKeysPerTurn;
  return server_config_;
}

ChatClientConfig ChatParser::build_client_config(const Operands& address) {
  auto& [connector, join, runtime] = client_config_;
  runtime = server_config_.runtime;
  connector.transport = server_config_.server.listen.transport;
  // The server closes a member's connection only after it has received the member's EOF.
  connector.transport.tls.settings.half_close_tls12 = true;
  connector.verbose = join.verbose = server_config_.server.verbose;
  connector_.finalize_config();
  join.room = connector.parse_target(address);
  if (join.nick.empty()) join.nick = get_login_nick();
  return client_config_;
}

void run(const ChatServerConfig& config, Runtime& runtime) {
  const std::string& path = config.transcript_path;
  const auto on_incomplete = [&path, &runtime] {
    runtime.record_failure(CommandResult::make_io_error(fmt::format("the transcript {} is incomplete", path)));
  };
  Transcript* transcript =
      path.empty() ? nullptr : &runtime.make_owned<Transcript>(runtime.loop(), path, on_incomplete);
  Room& room = runtime.make_owned<Room>(runtime.loop(), config.room_limits, transcript);
  runtime.make_owned<Server>(runtime, config.server,
                             [&room](reactor::Channel& channel) { Member::add_to(channel, room); });
}

void run(const ChatClientConfig& config, Runtime& runtime) {
  runtime.make_owned<Client>(runtime, config.connector, config.join);
}

}  // namespace commands::chat
