#pragma once

#include <string>
#include <variant>

#include "commands/chat/client.h"
#include "commands/chat/room_limits.h"
#include "commands/common/net/client_options.h"
#include "commands/common/net/server_options.h"
#include "commands/common/options/config_parser.h"
#include "commands/common/runtime/runtime.h"

namespace commands::chat {

// The settings of `loopcat chat -l`.
struct ChatServerConfig {
  ServerConfig server;
  RuntimeConfig runtime;
  RoomLimits room_limits;
  // --log, or empty.
  std::string transcript_path;
};

// The settings of `loopcat chat` without -l.
struct ChatClientConfig {
  ConnectorConfig connector;
  JoinConfig join;
  RuntimeConfig runtime;
};

using ChatConfig = std::variant<ChatServerConfig, ChatClientConfig>;

// The command line of `loopcat chat`.
class ChatParser final : public ConfigParser<ChatConfig> {
 public:
  ChatParser();
  CommandHelp get_help() const override;

 private:
  ChatConfig build_config(const ParsedArguments& arguments) override;
  ChatClientConfig build_client_config(const Operands& address);

  // The options of both modes are stored in `server_config_`, and build_client_config() copies them.
  ChatServerConfig server_config_;
  ChatClientConfig client_config_;
  bool is_server_ = false;
  ServerOptions server_{options_,
                        server_config_.server,
                        server_config_.runtime,
                        {.transport = {.role = Role::client_or_server, .has_datagrams = false}, .has_threads = false}};
  ConnectorOptions connector_{options_, client_config_.connector, server_.transport,
                              ConnectorOptions::ConnectionCount::one};
};

void run(const ChatServerConfig& config, Runtime& runtime);
void run(const ChatClientConfig& config, Runtime& runtime);

}  // namespace commands::chat
