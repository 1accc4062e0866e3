#include "commands/bench/bench.h"
#include "commands/chat/chat.h"
#include "commands/command.h"
#include "commands/connect/connect.h"
#include "commands/discard/discard.h"
#include "commands/listen/listen.h"
#include "commands/netcat/netcat.h"
#include "commands/relay/relay.h"
#include "commands/serve_echo/serve_echo.h"
#include "commands/stats/stats.h"
#include "commands/transfer/receive.h"
#include "commands/transfer/send.h"
#include "commands/wait/wait.h"

namespace commands {

// A row here adds a command to the parser, the help, the man pages and the completions.
CommandTable get_registered_commands() {
  static constexpr CommandInfo kCommands[] = {
      {"connect", create_command<ConnectParser>},
      {"listen", create_command<ListenParser>},
      {"send", create_command<transfer::SendParser>},
      {"receive", create_command<transfer::ReceiveParser>},
      {"serve-echo", create_command<ServeEchoParser>},
      {"discard", create_command<DiscardParser>},
      {"chat", create_command<chat::ChatParser>},
      {"stats", create_command<stats::StatsParser>},
      {"wait", create_command<WaitParser>},
      {"relay", create_command<RelayParser>},
      {"bench", create_command<bench::BenchParser>},
      {"nc", create_command<NetcatParser>},
  };
  return kCommands;
}

}  // namespace commands
