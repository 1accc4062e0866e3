#pragma once

#include <memory>
#include <optional>
#include <string>

#include "commands/chat/message_formatter.h"
#include "commands/chat/script_checker.h"
#include "commands/common/net/connector.h"
#include "commands/common/runtime/runtime.h"
#include "commands/common/session/session.h"

namespace commands::chat {

// The options of a chat client.
struct JoinConfig {
  reactor::Endpoint room;
  // If empty, the client keeps its guest nick.
  std::string nick;
  bool no_stdin = false;
  bool verbose = false;
};

// Returns the login name with invalid characters replaced by _, truncated to kMaxNickBytes. Empty if there is none.
std::string get_login_nick();

// The chat client: a Session like that of `connect`, preceded by /nick. On a terminal it adds formatting and a line
// editor.
class Client : reactor::NonCopyable {
 public:
  Client(Runtime& runtime, const ConnectorConfig& connector_config, JoinConfig config);

 private:
  void on_connected(reactor::Channel& server);
  std::shared_ptr<LocalEndpoint> open_stdio(bool uses_line_editor);
  void on_leaving();
  void finish(CommandResult result);

  Runtime& runtime_;
  JoinConfig config_;
  TerminationPolicy policy_;
  // Empty if stdin is a terminal, or is not read.
  std::optional<ScriptChecker> script_checker_;
  std::shared_ptr<LocalEndpoint> local_endpoint_;
  MessageFormatter formatter_;
  Connector connector_;
  Connector::ConnectOperation connect_operation_;
};

}  // namespace commands::chat
