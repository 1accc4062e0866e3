#pragma once

namespace commands {

// Which side of a connection a command is. It selects the shared options that the command has, and their help.
// With `client_or_server`, the command's option -l selects the server.
enum class Role { client, server, client_or_server };

}  // namespace commands
